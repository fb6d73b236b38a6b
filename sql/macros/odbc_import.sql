-- The function looks at its statement, since only CALL runs exactly once.
WITH __sqlclust_result AS (SELECT $run([{statement: current_query()}], $call, NULL) AS __sqlclust_reply),
$own
SELECT $own_columns FROM __sqlclust_own __sqlclust_o
