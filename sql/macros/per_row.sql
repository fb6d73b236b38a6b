WITH $source_and_own
-- Joined by row number. A positional join is faster by 70 ms a million rows, but it trusts an order that
-- DuckDB does not always keep, and cannot be part of a lateral join. The subquery renames a repeated column.
FROM (
    SELECT $own_columns, __sqlclust_s.* EXCLUDE (__sqlclust_row)
    FROM __sqlclust_own __sqlclust_o LEFT JOIN __sqlclust_source __sqlclust_s USING (__sqlclust_row)
    ORDER BY __sqlclust_o.__sqlclust_row ASC
)
