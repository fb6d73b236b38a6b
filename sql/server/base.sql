-- What the catalog views are made from. The column names are unlike any of PostgreSQL's, so that a macro's
-- subquery cannot capture its argument.
CREATE TABLE _server (server_database TEXT, server_user TEXT);
CREATE TABLE _functions (fn_id BIGINT, fn_name TEXT, fn_summary TEXT);
CREATE TABLE _types (
    type_id BIGINT, type_short TEXT, type_long TEXT, type_size SMALLINT, type_category TEXT,
    type_element BIGINT, type_array BIGINT);

-- Each session hides these empty tables behind temporary ones of its own.
CREATE TABLE _settings (set_name TEXT, set_value TEXT);
CREATE TABLE _schemas (ns_id BIGINT, ns_name TEXT, ns_comment TEXT);
CREATE TABLE _relations (
    rel_id BIGINT, rel_name TEXT, rel_kind TEXT, rel_schema BIGINT, rel_schema_name TEXT, rel_visible BOOLEAN,
    rel_width SMALLINT, rel_rows BIGINT, rel_comment TEXT, rel_definition TEXT);
CREATE TABLE _columns (
    col_table BIGINT, col_name TEXT, col_number SMALLINT, col_type BIGINT, col_modifier INTEGER,
    col_required BOOLEAN, col_default TEXT, col_comment TEXT);
CREATE TABLE _constraints (
    con_id BIGINT, con_name TEXT, con_kind TEXT, con_schema BIGINT, con_table BIGINT, con_columns SMALLINT[],
    con_parent BIGINT, con_parent_columns SMALLINT[], con_index BIGINT, con_definition TEXT);
CREATE TABLE _indexes (
    idx_id BIGINT, idx_table BIGINT, idx_unique BOOLEAN, idx_primary BOOLEAN, idx_columns SMALLINT[],
    idx_parts TEXT[], idx_definition TEXT);
