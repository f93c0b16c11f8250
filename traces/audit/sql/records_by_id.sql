-- If any span about a record lacks its content, all of them are compared by the record's id alone.
UPDATE loaded SET value = CASE WHEN op = 'write' THEN bare.value END, vals = CASE WHEN op = 'read' THEN [bare.value] END
FROM (
    SELECT DISTINCT scope, key, coalesce(value, vals[1]) AS value FROM ops
    WHERE coalesce(value, vals[1]) ^@ chr($mark)
) bare
WHERE loaded.scope = bare.scope AND loaded.key = bare.key AND op IN ('write', 'read');
