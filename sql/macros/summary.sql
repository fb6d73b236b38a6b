WITH $source_and_own,
__sqlclust_plain AS (SELECT $own_columns FROM __sqlclust_own __sqlclust_o),
-- Keys and partition columns are fetched from the source by row number, and so keep their types.
__sqlclust_named AS (
    SELECT $looked_up_columns FROM __sqlclust_own __sqlclust_o $lookup_joins
    ORDER BY __sqlclust_o.__sqlclust_row ASC
)
FROM query_table(CASE WHEN $needs_lookup THEN '__sqlclust_named' ELSE '__sqlclust_plain' END)
