{{ config(
    materialized='table',
    post_hook=after_commit("CALL odbc_export('{{ this }}', 'warehouse', 'ClusterData', mode => 'replace')")
) }}

SELECT name AS ClusterData, cluster AS ClusterIndex
FROM hclust('{{ ref("located_stores") }}', 'lat, lon', 'average', maxclust => {{ var('k', 8) }}, metric => 'haversine')
