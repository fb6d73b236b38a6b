WITH $source_and_own,
-- Four times as fast as the join below. Each row checks its number, so no label can land on another.
__sqlclust_by_position AS (
    SELECT $own_columns, __sqlclust_s.* EXCLUDE (__sqlclust_row)
    FROM __sqlclust_own __sqlclust_o POSITIONAL JOIN __sqlclust_source __sqlclust_s
    WHERE CASE WHEN __sqlclust_o.__sqlclust_row = __sqlclust_s.__sqlclust_row THEN true
        ELSE error('$name: rows came out of order. SET preserve_insertion_order = false avoids this.') END
),
__sqlclust_by_number AS (
    SELECT $own_columns, __sqlclust_s.* EXCLUDE (__sqlclust_row)
    FROM __sqlclust_own __sqlclust_o LEFT JOIN __sqlclust_source __sqlclust_s USING (__sqlclust_row)
    ORDER BY __sqlclust_o.__sqlclust_row
)
-- DuckDB 1 can store the branches of a union in either order.
FROM query_table(CASE WHEN current_setting('preserve_insertion_order') AND version() NOT LIKE 'v1.%'
    THEN '__sqlclust_by_position' ELSE '__sqlclust_by_number' END)
