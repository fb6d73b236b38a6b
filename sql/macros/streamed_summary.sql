WITH $passes,
__sqlclust_result AS (SELECT $summary((FROM $last_pass)) AS __sqlclust_reply),
$own
SELECT $own_columns FROM __sqlclust_own __sqlclust_o
