"""Three sites hold different columns of partly the same customers, and share only cluster labels.

Each site clusters its own database. The labels, joined by customer, go to `consensus`. The customers
are made up, with four true segments, of which each site can tell only three apart.
"""

import numpy as np
import pyarrow as pa

import sqlclust

CUSTOMERS = 3000
# For each site, its columns' typical values in the four segments.
SITES = {
    "shop": {"visits": [5, 5, 12, 20], "basket": [30, 30, 80, 40]},
    "bank": {"balance": [2000, 9000, 9000, 4000], "transfers": [6, 8, 8, 25]},
    "phone": {"minutes": [100, 400, 220, 220], "gigabytes": [4, 6, 18, 18]},
}

rng = np.random.default_rng(0)
segments = rng.integers(4, size=CUSTOMERS)
hub = sqlclust.connect()
hub.from_arrow(pa.table({"customer": range(CUSTOMERS), "segment": segments + 1})).create("truth")

for name, typical in SITES.items():
    known = np.flatnonzero(rng.random(CUSTOMERS) < 0.85)
    columns = {
        column: rng.normal(np.take(values, segments[known]), 0.1 * max(values))
        for column, values in typical.items()
    }
    with sqlclust.connect() as site:
        site.from_arrow(pa.table({"customer": known, **columns})).create("customers")
        labels = site.sql(
            "SELECT customer, cluster FROM kmeans('customers', '*, -customer', 3, scale => 'zscore')"
        ).to_arrow_table()
    hub.from_arrow(labels.rename_columns(["customer", name])).create(name)

hub.execute("""
    CREATE TABLE segments AS
    WITH labels AS (FROM shop FULL JOIN bank USING (customer) FULL JOIN phone USING (customer))
    FROM consensus('labels', 'shop, bank, phone', maxclust => 4)
""")
hub.execute("CREATE VIEW checked AS FROM segments JOIN truth USING (customer)")

print("Adjusted Rand against the true segments")
for column in (*SITES, "cluster"):
    [(rand,)] = hub.execute("SELECT ari FROM compare_clusters('checked', ?, 'segment')", [column]).fetchall()
    print(f"{column if column in SITES else 'consensus':>10} {rand:.2f}")
