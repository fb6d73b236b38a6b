WITH $passes,
-- Numbering the rows keeps this pass on one thread, and so in the source's order.
__sqlclust_numbered AS (
    SELECT * REPLACE (row_number() OVER () AS __sqlclust_row)
    FROM (SELECT *, (FROM $last_pass) AS __sqlclust_token FROM __sqlclust_source)
),
__sqlclust_labelled AS (
    SELECT $label(__sqlclust_token, struct_pack(*COLUMNS(
        $named_columns AND __sqlclust_c <> '__sqlclust_token'
    ))) AS __sqlclust_reply, * FROM __sqlclust_numbered
)
SELECT * EXCLUDE (__sqlclust_row) FROM (
    FROM (
        SELECT unnest(__sqlclust_reply.value), * EXCLUDE (__sqlclust_reply, __sqlclust_token)
        FROM __sqlclust_labelled
        WHERE CASE WHEN __sqlclust_reply.error IS NULL THEN true ELSE error(__sqlclust_reply.error) END
    )
    -- Adds no row. Without it, COPY gathers the rows in batches to order them, and its memory grows with them.
    UNION ALL BY NAME SELECT 0 AS __sqlclust_row WHERE current_query_id() IS NULL
)
