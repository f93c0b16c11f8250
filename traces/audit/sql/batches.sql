CREATE TABLE batches AS
SELECT scope, sum(count(*)) OVER (ORDER BY scope) // $size AS batch
FROM ops SEMI JOIN deferred USING (scope) GROUP BY scope;
