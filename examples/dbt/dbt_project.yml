# In this folder, with SQLCLUST_ODBC_WAREHOUSE set: dbt run
name: store_clusters
profile: store_clusters
flags:
  send_anonymous_usage_stats: false
on-run-start:
  - "CALL odbc_import('warehouse', 'stores', 'stores', cols => 'name, lat, lon', mode => 'replace')"
