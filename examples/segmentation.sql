-- From a raw table of customers to named segments that keep their numbers from month to month.
--
--     sqlclust sql -d shop.duckdb -f examples/segmentation.sql

-- The customers are synthetic, and arrive as exports do: amounts as text, gaps, dates and categories.
-- Each month some leave and more join, most of them online, which changes which segment is largest.
CREATE OR REPLACE MACRO chance(id, salt) AS md5_number_lower(id || '/' || salt) % 1000 / 1000;
CREATE OR REPLACE MACRO export(month) AS TABLE
WITH drawn AS (
    SELECT id, CASE WHEN id > 600 AND chance(id, 0) < 0.8 THEN 3 ELSE [1, 1, 1, 2, 2, 3, 3, 4][id % 8 + 1] END AS kind
    FROM range(40 * month, 300 + 300 * month) numbers(id)
)
SELECT
    id,
    replace(printf('%.2f', [90, 2400, 400, 60][kind] * (0.6 + chance(id, month))), '.', ',') AS spend,
    DATE '2025-01-01' + 30 * month - ([30, 15, 10, 300][kind] * (0.5 + chance(id, -month)))::INT AS last_order,
    CASE WHEN chance(id, 'gap') > 0.03 THEN ['store', 'phone', 'web', 'web'][kind] END AS channel,
    kind IN (2, 3) AS newsletter
FROM drawn;

-- 1. Features. Spend is skewed, so compare its logarithm. Gower distance takes the mix and the gaps.
CREATE OR REPLACE MACRO features(month) AS TABLE
SELECT
    id,
    replace(spend, ',', '.')::DOUBLE AS euros,
    ln(euros) AS log_spend,
    DATE '2025-01-01' + 30 * month - last_order AS idle_days,
    channel,
    newsletter
FROM export(month);
SET VARIABLE cols = ['log_spend', 'idle_days', 'channel', 'newsletter'];
CREATE OR REPLACE TABLE january AS FROM features(1);

-- 2. How many segments? Keep the scores, and cluster with the best k.
CREATE OR REPLACE TABLE candidates AS
FROM choose_k('january', getvariable('cols'), 'average', max_k => 8, metric => 'gower');
SET VARIABLE k = (SELECT k FROM candidates WHERE is_best);
CREATE OR REPLACE TABLE segments AS
FROM hclust('january', getvariable('cols'), 'average', k => getvariable('k'), metric => 'gower');

-- 3. What does each one mean? Name it by its profile, and keep a rule that a campaign tool can run.
CREATE OR REPLACE TABLE profiles AS FROM describe_clusters('segments', 'euros, idle_days, channel');
CREATE OR REPLACE TABLE names AS
SELECT
    cluster,
    concat_ws(' ',
        any_value('Lapsed') FILTER (column_name = 'idle_days' AND standout > 1),
        any_value('High-spending') FILTER (column_name = 'euros' AND standout > 1),
        any_value(typical) FILTER (column_name = 'channel'),
        'customers') AS segment,
    rule
FROM profiles JOIN cluster_rules('segments', 'euros, idle_days, channel, newsletter') USING (cluster)
GROUP BY cluster, rule;

-- 4. Until the next run, new customers go to the segment of the customer most like them.
CREATE OR REPLACE TABLE february AS FROM features(2);
CREATE OR REPLACE TABLE newcomers AS
WITH unknown_ids AS (FROM february ANTI JOIN segments USING (id))
FROM assign_clusters('unknown_ids', getvariable('cols'), 'segments', metric => 'gower');

-- 5. Cluster again. Clusters are numbered by size, so give them January's numbers, and so its names.
CREATE OR REPLACE TABLE current_segments AS
WITH rerun AS (
    SELECT fresh.* RENAME (cluster AS by_size), segments.cluster AS previous
    FROM hclust('february', getvariable('cols'), 'average', k => getvariable('k'), metric => 'gower') fresh
    LEFT JOIN segments USING (id)
)
FROM align_clusters('rerun', 'by_size', 'previous') LEFT JOIN names USING (cluster);

SELECT cluster, segment, any_value(by_size) AS by_size, count(*) AS customers,
    round(avg((cluster = previous)::INT), 2) AS stayed, rule
FROM current_segments GROUP BY cluster, segment, rule ORDER BY cluster;
