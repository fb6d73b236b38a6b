store_clusters:
  target: local
  outputs:
    local:
      type: duckdb
      path: warehouse.duckdb
      threads: 2
      plugins:
        - module: sqlclust.integrations.dbt
