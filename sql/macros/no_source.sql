WITH __sqlclust_result AS (SELECT $run(NULL, $call, NULL) AS __sqlclust_reply),
$own
SELECT $own_columns FROM __sqlclust_own __sqlclust_o
