-- Takes the rows that surely mean here what they mean to rows.py. The others get no `op`, and go there.
INSERT INTO ops
SELECT
    $first_id + ordinality, $first_line + ordinality,
    CASE WHEN scope IS NOT NULL AND state IS NOT NULL AND called IS NOT NULL
        AND (value IS NOT NULL OR op <> 'write')
        AND (ttl IS NULL OR seconds BETWEEN 0 AND 1e9)
        AND ("return" IS NULL OR returned >= called)
        AND coalesce(clock, held) IS NULL
        AND (flush IS NULL OR flushed IS NOT NULL)
        AND ("commit" IS NULL OR committed IS NOT NULL)
        AND (audit_durable IS NULL OR durable IS NOT NULL)
        AND (tombstone IS NULL OR tombstone ^@ '{')
    THEN CASE op WHEN 'read' THEN 'read'::op WHEN 'write' THEN 'write'::op
        WHEN 'forget' THEN 'forget'::op WHEN 'touch' THEN 'touch'::op END END,
    state, id, scope, path, key, subject, brief(text), complete, brief(value),
    CASE WHEN len("values") = 0 OR (len("values") = 1 AND strlen("values"[1]) <= 256) THEN "values"
        ELSE [brief(v) FOR v IN "values" IF v IS NOT NULL] END,
    ticks(seconds), called - $slack,
    CASE WHEN state = 'unknown' THEN never() ELSE coalesce(returned + $slack, $no_return) END,
    flushed - $slack, committed + $slack, durable - $slack, receipt, tombstone, NULL
FROM (
    SELECT *, TRY_CAST(coalesce(status, 'ok') AS status) AS state, TRY_CAST(ttl AS DOUBLE) AS seconds,
        $read_time("call") AS called, $read_time("return") AS returned, $read_time(flush) AS flushed,
        $read_time("commit") AS committed, $read_time(audit_durable) AS durable
    FROM read_json($file, format = 'newline_delimited', maximum_object_size = $largest, columns = {
        op: 'VARCHAR', status: 'VARCHAR', id: 'VARCHAR', scope: 'VARCHAR', path: 'VARCHAR', key: 'VARCHAR',
        subject: 'VARCHAR', text: 'VARCHAR', complete: 'BOOLEAN', value: 'VARCHAR', 'values': 'VARCHAR[]',
        ttl: 'VARCHAR', 'call': $time_type, 'return': $time_type, flush: $time_type, 'commit': $time_type,
        audit_durable: $time_type, receipt: 'JSON', tombstone: 'JSON', clock: 'VARCHAR', held: 'VARCHAR'
    }) WITH ORDINALITY
);
