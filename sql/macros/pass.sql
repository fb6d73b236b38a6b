, __sqlclust_pass$number AS MATERIALIZED (
    SELECT $checked AS __sqlclust_token FROM (
        SELECT $advance((FROM __sqlclust_pass$previous), count($checked)) AS __sqlclust_reply FROM (
            SELECT $feed((FROM __sqlclust_pass$previous), struct_pack(*COLUMNS($named_columns))) AS __sqlclust_reply
            FROM __sqlclust_source
        )
    )
)
