"""PostgreSQL's SQL, turned into DuckDB's token by token, so that DuckDB's own syntax passes through."""
