-- Who is calling, and the settings that a call obeys.
CREATE OR REPLACE TEMP MACRO __sqlclust_settings() AS {
    session: '$session',
    query: current_query_id(),
    database: current_database(),
    schema: current_schema(),
    threads: current_setting('threads'),
    memory_limit: current_setting('memory_limit'),
    lossless: current_setting('arrow_lossless_conversion')::INTEGER,
    external_access: current_setting('enable_external_access')
};
-- A name without its case and outer blanks. It must agree with `folded` in functions/kinds.py.
CREATE OR REPLACE TEMP MACRO __sqlclust_folded(name) AS replace(lower(trim(name, $blanks)), 'ς', 'σ');
-- Whether a list or comma-separated string of names takes in a column. The function checks them exactly.
CREATE OR REPLACE TEMP MACRO __sqlclust_listed(names, name) AS
    list_contains(names, name) OR (list_contains(names, '*') AND NOT list_contains(names, '-' || name));
CREATE OR REPLACE TEMP MACRO __sqlclust_names(names, name) AS coalesce(__sqlclust_listed(
    list_transform(
        CASE WHEN typeof(names) LIKE '%]' THEN TRY_CAST(names AS VARCHAR[])
            ELSE list_append(string_split(names::VARCHAR, ','), names::VARCHAR) END,
        lambda item: regexp_replace(__sqlclust_folded(item), '^-\s+', '-')),
    __sqlclust_folded(name)), false);
