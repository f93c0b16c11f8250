-- The erased writes that are served again, with the last time at which their value is.
CREATE OR REPLACE TABLE revived AS
SELECT w.id, scope, value, w.erased, r.last_call, unnest(questions(w.key, w.subject)) AS question
FROM fates w JOIN (SELECT scope, value, max(called) AS last_call FROM stale WHERE is_erased GROUP BY ALL) r
USING (scope, value) WHERE w.erased < r.last_call;

-- Complete reads, numbered so that those that ask the same thing stand together in order of call.
CREATE OR REPLACE TABLE asked AS
SELECT *, row_number() OVER (ORDER BY scope, question, called) AS place
FROM complete_reads SEMI JOIN revived USING (scope, question);

-- Each place that has the value, and the first later place that does not.
CREATE OR REPLACE TABLE hits AS
WITH hit AS (
    SELECT DISTINCT value, place FROM (SELECT scope, place, unnest(vals) AS value FROM asked)
    SEMI JOIN revived USING (scope, value)
)
SELECT value, place, 1 + max(place) OVER (PARTITION BY value, run) AS next_miss
FROM (SELECT *, place - row_number() OVER (PARTITION BY value ORDER BY place) AS run FROM hit);

-- The first miss to return is the first to be called, or one called before that one returns.
CREATE OR REPLACE TABLE misses AS
WITH starts AS (
    SELECT scope, question, called, min(place) AS first, max(place) AS last FROM asked GROUP BY ALL
),
after_forget AS (
    SELECT w.*, r.first AS place FROM (FROM revived SEMI JOIN asked USING (scope, question)) w
    ASOF JOIN starts r ON r.scope = w.scope AND r.question = w.question AND w.erased < r.called
),
first_called AS (
    SELECT w.id, w.scope, w.question, w.value, r.place, least(r.ended, w.last_call) AS until
    FROM after_forget w LEFT JOIN hits h USING (value, place)
    JOIN asked r ON r.place = coalesce(h.next_miss, w.place) AND r.scope = w.scope AND r.question = w.question
    WHERE r.called < w.last_call
),
rivals AS (
    SELECT w.id, w.value, unnest(range(w.place, r.last + 1)) AS place FROM first_called w
    ASOF JOIN starts r ON r.scope = w.scope AND r.question = w.question AND w.until >= r.called
)
SELECT w.id, min(r.ended) AS missed, arg_min(r.id, r.ended) AS miss
FROM (FROM rivals ANTI JOIN hits USING (value, place)) w JOIN asked r USING (place) GROUP BY ALL;

INSERT INTO offences
WITH so_far AS (
    SELECT w.id AS write, asked, missed, miss, max(coalesce(missed, never())) OVER earlier AS all_missed
    FROM (FROM sources SEMI JOIN (FROM fates SEMI JOIN misses USING (id)) USING (scope, value)) w
    LEFT JOIN misses USING (id) WINDOW earlier AS (PARTITION BY scope, value, asked ORDER BY called)
)
SELECT 'resurrection', id, scope, value, called, called - erased, [write, seen_by, forget, miss], true
FROM stale JOIN so_far USING (write, asked)
WHERE is_erased AND CASE WHEN is_mixed THEN missed ELSE all_missed END < called;
