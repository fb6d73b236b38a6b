-- A summary that has the column `item` or `tag`, by its target.
WITH $source_and_own
SELECT COLUMNS(lambda __sqlclust_c: __sqlclust_c <> if(lower(trim(target::VARCHAR)) = 'tags', 'item', 'tag'))
FROM (
    SELECT $looked_up_columns FROM __sqlclust_own __sqlclust_o $lookup_joins
    ORDER BY __sqlclust_o.__sqlclust_row ASC
)
