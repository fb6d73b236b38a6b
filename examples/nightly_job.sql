-- Pull the stores, cluster them, and put the result in ClusterData:
--   export SQLCLUST_ODBC_WAREHOUSE='Driver={ODBC Driver 18 for SQL Server};Server=...;UID=...;PWD=...'
--   sqlclust sql -f nightly_job.sql --param k=8
-- If any step fails, or no store arrives, ClusterData keeps its rows and the exit code is not 0.

CALL odbc_import('warehouse', 'stores', 'stores', cols => 'name, lat, lon', mode => 'replace');

CREATE OR REPLACE TABLE ClusterData AS
SELECT name AS ClusterData, cluster AS ClusterIndex
FROM hclust('stores', 'lat, lon', 'average', maxclust => $k, metric => 'haversine');

CALL odbc_export('ClusterData', 'warehouse', 'ClusterData', mode => 'replace');
