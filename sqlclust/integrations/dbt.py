"""A dbt-duckdb plugin. In profiles.yml: `plugins: [{module: sqlclust.integrations.dbt}]`."""

from dbt.adapters.duckdb.plugins import BasePlugin
from duckdb import DuckDBPyConnection

from sqlclust.binding.connection import register


class Plugin(BasePlugin):
    def configure_connection(self, conn: DuckDBPyConnection) -> None:
        # This one outlives the cursors, so the UDFs are registered while no model is running.
        register(conn)

    def configure_cursor(self, cursor: DuckDBPyConnection) -> None:
        # Each model runs on a cursor, and macros belong to one cursor.
        register(cursor)
