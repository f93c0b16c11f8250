-- An update can move a row.
UPDATE loaded SET id = id + rowid, line = line + rowid, is_relative = false WHERE is_relative;

-- A write may lack its record's id, which the store has yet to choose. Searches show it, if they all agree.
-- If they do not, they are judged by content alone.
CREATE TABLE unnamed AS
SELECT r.scope, r.vals[1] AS value, if(count(DISTINCT coalesce('k' || r.key, '')) = 1, min(r.key), NULL) AS key
FROM ops r SEMI JOIN (FROM ops WHERE op = 'write' AND key IS NULL) w ON w.scope = r.scope AND w.value = r.vals[1]
GROUP BY ALL;

UPDATE loaded SET key = unnamed.key FROM unnamed
WHERE loaded.scope = unnamed.scope AND coalesce(loaded.value, vals[1]) = unnamed.value
    AND (op = 'read' OR loaded.key IS NULL);

-- If any span about a record lacks its content, all of them are compared by the record's id alone.
UPDATE loaded SET value = CASE WHEN op = 'write' THEN bare.value END, vals = CASE WHEN op = 'read' THEN [bare.value] END
FROM (
    SELECT DISTINCT scope, key, coalesce(value, vals[1]) AS value FROM ops
    WHERE coalesce(value, vals[1]) ^@ chr($mark)
) bare
WHERE loaded.scope = bare.scope AND loaded.key = bare.key AND op IN ('write', 'read');
