import json
import re

import pytest

from sqlclust.data import load_samples

PLACES = [
    ("Αθήνα", 37.98, 23.73, 664_046),
    ("Θεσσαλονίκη", 40.64, 22.93, 325_182),
    ("Ηράκλειο", 35.33, 25.14, 173_993),
    ("Πάτρα", 38.25, 21.73, 213_984),
    ("Москва", 55.76, 37.62, 12_500_000),
    ("Санкт-Петербург", 59.94, 30.31, 5_400_000),
    ("Казань", 55.79, 49.12, 1_250_000),
    ("Сочи", 43.60, 39.73, 440_000),
    ("تهران", 35.69, 51.39, 8_700_000),
    ("اصفهان", 32.65, 51.67, 1_960_000),
    ("شیراز", 29.60, 52.53, 1_565_000),
    ("مشهد", 36.30, 59.60, 3_000_000),
    ("Roma", 41.90, 12.50, 2_800_000),
    ("Milano", 45.46, 9.19, 1_370_000),
]


@pytest.fixture
def con(con):
    load_samples(con)
    con.execute("CREATE TABLE places (name VARCHAR, lat DOUBLE, lon DOUBLE, population INTEGER)")
    con.executemany("INSERT INTO places VALUES (?, ?, ?, ?)", PLACES)
    return con


@pytest.fixture
def data_of():
    """A page's JSON, with its panels by name."""

    def read(html):
        data = json.loads(re.search(r'<script id="data" type="application/json">(.*?)</script>', html)[1])
        return data | {"panels": {panel["name"]: panel for panel in data["panels"]}}

    return read
