-- A rule passes only if some read could have broken it: one that asked for a record after its forget or
-- deadline, or that returned something and was compared with them. A read in doubt shows nothing.
INSERT INTO checks
WITH marks AS MATERIALIZED (
    SELECT scope, key, subject, op = 'forget' AS is_forget, min(called) FILTER (is_forget) AS asked,
        min(ended) FILTER (is_forget AND status = 'ok') AS erased, min(committed) AS committed,
        min(plus(ended, ttl)) AS deadline
    FROM part WHERE op IN ('write', 'forget') AND status <> 'refused' GROUP BY 1, 2, 3, 4
),
wide AS (FROM marks WHERE is_forget AND key IS NULL),
narrow AS (
    SELECT m.scope, m.key, least(m.asked, s.asked) AS asked, least(m.erased, s.erased) AS erased,
        least(m.committed, s.committed) AS committed, m.deadline
    FROM marks m LEFT JOIN wide s ON s.scope = m.scope AND s.subject = m.subject AND NOT m.is_forget
),
-- The row with no key stands for the whole scope.
reach AS (
    SELECT scope, key, min(asked) AS asked, min(erased) AS erased, min(committed) AS committed, min(deadline) AS deadline
    FROM (FROM narrow WHERE key IS NOT NULL UNION ALL SELECT * REPLACE (NULL AS key) FROM narrow) GROUP BY ALL
),
reads AS (
    SELECT r.scope, r.key, r.called, r.ended, r.flushed, len(r.vals) > 0 AS has_values,
        NOT has_values AND coalesce(r.complete, r.key IS NOT NULL) AS is_miss, m.deadline,
        least(m.asked, s.asked) AS asked, least(m.erased, s.erased) AS erased, least(m.committed, s.committed) AS committed
    FROM (FROM part WHERE op = 'read' AND status = 'ok' AND vals IS NOT NULL AND $is_counted) r
    LEFT JOIN reach m ON m.scope = r.scope AND m.key IS NOT DISTINCT FROM r.key
    LEFT JOIN (FROM wide WHERE subject IS NULL) s ON s.scope = r.scope
),
by_record AS (
    SELECT countif(has_values) AS isolation,
        countif(called > erased OR (has_values AND ended >= asked AND erased IS DISTINCT FROM never())) AS erasure,
        countif(called >= deadline OR (has_values AND deadline < never())) AS expiry,
        countif(flushed > committed OR (has_values AND flushed IS NOT NULL AND ended >= asked AND committed IS NOT NULL)) AS flush,
        min(ended) FILTER (is_miss AND called > erased) < max(called) AS is_asked_again
    FROM reads GROUP BY scope, key
)
SELECT unnest(['isolation', 'erasure', 'expiry', 'flush', 'resurrection']),
    unnest([sum(isolation), sum(erasure), sum(expiry), sum(flush), countif(is_asked_again)])
FROM by_record;
