"""Drives a real Superset through its REST API: connect, list the tables, and chart a live clustering."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.error import HTTPError, URLError
from urllib.request import ProxyHandler, Request, build_opener

import sqlclust
from tests.postgres import free_port
from tests.server.conftest import make_database
from tests.server.serving import serving

CONFIG = """
SECRET_KEY = {key!r}
SQLALCHEMY_DATABASE_URI = "sqlite:///{folder}/superset.db?check_same_thread=false"
WTF_CSRF_ENABLED = TALISMAN_ENABLED = False
FEATURE_FLAGS = {{"ENABLE_TEMPLATE_PROCESSING": True}}
"""
CLUSTERS = "SELECT * FROM hclust('geodata', ['lat', 'lon'], 'ward', maxclust => {})"
COUNT = {"expressionType": "SQL", "sqlExpression": "COUNT(*)", "label": "places"}


class Api:
    def __init__(self, port):
        self.root, self.headers = f"http://127.0.0.1:{port}/api/v1/", {}

    def __call__(self, path, **body):
        request = Request(self.root + path, headers=self.headers)
        if body:
            request.data = json.dumps(body).encode()
            request.add_header("Content-Type", "application/json")
        try:
            with build_opener(ProxyHandler({})).open(request, timeout=120) as reply:
                return json.load(reply)
        except HTTPError as fault:
            sys.exit(f"{path}: {fault.read().decode()}")

    def log_in(self, password):
        for _ in range(300):
            with suppress(URLError):
                token = self("security/login", username="admin", password=password, provider="db")
                self.headers["Authorization"] = f"Bearer {token['access_token']}"
                return self
            time.sleep(1)
        sys.exit("Superset did not start")


@contextmanager
def running_superset(programs, folder):
    config, port, password = folder / "superset_config.py", free_port(), secrets.token_hex()
    config.write_text(CONFIG.format(key=secrets.token_hex(), folder=folder))
    environment = os.environ | {"SUPERSET_CONFIG_PATH": str(config), "SUPERSET_HOME": str(folder)}
    admin = f"--username admin --password {password} --firstname A --lastname B --email admin@example.org"
    for step in ("db upgrade", f"fab create-admin {admin}", "init"):
        done = subprocess.run([programs / "superset", *step.split()], env=environment, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()[-3000:]
    command = [programs / "superset", "run", "-h", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            yield Api(port).log_in(password)
        finally:
            process.terminate()


def chart(api, dataset, name, query, parameters=""):
    """Saves a bar chart, and gives the rows that Superset draws it from."""
    context = {"datasource": {"id": dataset, "type": "table"}, "queries": [query]}
    source = {"datasource_id": dataset, "datasource_type": "table"}
    saved = api(
        "chart/",
        slice_name=name,
        viz_type="echarts_timeseries_bar",
        query_context=json.dumps(context),
        **source,
    )
    return api(f"chart/{saved['id']}/data/?{parameters}")["result"][0]["data"]


def check(api, served, path):
    connection = {"database_name": "geo", "sqlalchemy_uri": served.url}
    assert api("database/test_connection/", **connection) == {"message": "OK"}
    database = api("database/", **connection)["id"]
    tables = [row["value"] for row in api(f"database/{database}/tables/?q=(schema_name:public)")["result"]]
    assert tables == ["Order Lines", "customers", "geodata", "regulars"], tables
    described = api(f"database/{database}/table_metadata/?schema=public&name=customers")
    assert [column["name"] for column in described["columns"]][:2] == ["id", "name"], described
    print("connected; tables:", ", ".join(tables))

    place = {"database": database, "schema": "public"}
    live = CLUSTERS.format("{{ url_param('k', '5') | int }}")
    dataset = api("dataset/", table_name="clusters", sql=live, **place)["id"]
    with sqlclust.connect(path, read_only=True) as direct:
        for count in (5, 8):
            query = {"columns": ["cluster"], "metrics": [COUNT]}
            rows = chart(api, dataset, f"{count} clusters", query, f"k={count}")
            expected = direct.execute(f"SELECT cluster, count(*) FROM ({CLUSTERS.format(count)}) GROUP BY 1")
            assert {row["cluster"]: row["places"] for row in rows} == dict(expected.fetchall()), rows
            print(f"charted hclust with maxclust => {count}:", sorted(row["places"] for row in rows))

    orders = api("dataset/", table_name="Order Lines", **place)["id"]
    month = {"columnType": "BASE_AXIS", "sqlExpression": "Placed At", "label": "month", "timeGrain": "P1M"}
    spring = {"col": "Placed At", "op": "TEMPORAL_RANGE", "val": "2024-03-01 : 2024-06-01"}
    rows = chart(api, orders, "by month", {"columns": [month], "metrics": [COUNT], "filters": [spring]})
    assert rows == [{"month": 1709251200000, "places": 1}], rows
    print("charted a table by month")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        file = make_database(Path(scratch, "geo.duckdb"))
        with (
            serving(file) as server,
            running_superset(Path(sys.argv[1]).absolute(), Path(scratch)) as superset,
        ):
            check(superset, server, file)
