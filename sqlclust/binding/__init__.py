"""Declarations to DuckDB: a temporary table macro over an Arrow UDF for each function."""
