"""The bridge to SQL Server, and to other databases that have an ODBC driver."""
