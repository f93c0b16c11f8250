INSERT INTO ops
SELECT id, line, op, status, label, scope, path, key, subject, brief(text), complete, brief(value),
    [brief(v) FOR v IN "values"], ttl, called, ended, flush, "commit", audit_durable, receipt, tombstone, extra
FROM read_json($file, format = 'newline_delimited', maximum_object_size = $largest, columns = {
    id: 'BIGINT', line: 'BIGINT', op: 'VARCHAR', status: 'VARCHAR', label: 'VARCHAR', scope: 'VARCHAR',
    path: 'VARCHAR', key: 'VARCHAR', subject: 'VARCHAR', text: 'VARCHAR', complete: 'BOOLEAN',
    value: 'VARCHAR', 'values': 'VARCHAR[]', ttl: 'BIGINT', called: 'BIGINT', ended: 'BIGINT',
    flush: 'BIGINT', 'commit': 'BIGINT', audit_durable: 'BIGINT', receipt: 'VARCHAR', tombstone: 'VARCHAR',
    extra: 'VARCHAR'
});
