# In a folder of its own: dbt pins libraries at versions that break mypy.
export SQLCLUST_TEST_DBT=$CI_TMP/dbt
pip_install --no-compile --no-warn-conflicts --target "$SQLCLUST_TEST_DBT" dbt-duckdb "dbt-core<1.12"
