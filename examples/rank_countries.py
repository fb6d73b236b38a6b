"""Countries by population: where does the power law change? docs/rank.md explains each step."""

import sqlclust
from sqlclust.data import load_samples

STEPS = {
    "The clusters at delta 0.3": """
        SELECT cluster, count(*) AS countries, arg_min(name, rank) AS smallest,
               arg_max(name, rank) AS largest, round(gamma, 2) AS gamma
        FROM rank_clusters('countries', 'population', delta => 0.3)
        WHERE cluster IS NOT NULL GROUP BY cluster, gamma ORDER BY cluster""",
    "The countries that break their cluster's law": """
        SELECT cluster, name, population, round(deviation, 2) AS deviation
        FROM rank_clusters('countries', 'population', delta => 0.2, anomalies => 1)
        WHERE is_anomaly ORDER BY rank""",
}

with sqlclust.connect() as connection:
    load_samples(connection, ("countries",))
    for delta in (0.03, 0.1, 0.3, 0.5):
        query = "SELECT max(cluster) FROM rank_clusters('countries', 'population', delta => ?)"
        print(f"delta {delta} gives {connection.execute(query, [delta]).fetchall()[0][0]} clusters")
    for title, query in STEPS.items():
        print(title)
        connection.sql(query).show(max_width=120)
