import duckdb
import pytest

from sqlclust.data import load_samples
from tests.postgres import running_postgres
from tests.server.serving import serving

# Both servers hold these.
SHOP = """
CREATE TABLE customers (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, joined DATE, credit NUMERIC(10, 2), visits BIGINT DEFAULT 0,
    scores DOUBLE PRECISION[]);
CREATE TABLE "Order Lines" (
    customer INTEGER REFERENCES customers (id), line SMALLINT, "Placed At" TIMESTAMP, paid BOOLEAN,
    PRIMARY KEY (customer, line));
CREATE INDEX by_name ON customers (name, joined);
CREATE VIEW regulars AS SELECT id, name FROM customers WHERE visits > 3;
CREATE SCHEMA sales;
CREATE TABLE sales.targets (region TEXT, amount REAL);
COMMENT ON TABLE customers IS 'Who buys';
COMMENT ON COLUMN customers.credit IS 'In euros';
INSERT INTO customers VALUES
    (1, 'Ana', '2024-02-29', 10.50, 7, ARRAY[1.5, 2]), (2, 'B_o''b 100%', '2023-12-31', NULL, 2, NULL),
    (3, 'Zoë', NULL, -0.05, 4, ARRAY[0.25]);
INSERT INTO "Order Lines" VALUES (1, 1, '2024-03-03 14:05:09.25', true), (3, 1, '2024-11-17 00:30:00', NULL);
"""


def make_database(path):
    with duckdb.connect(path) as connection:
        load_samples(connection, ("geodata",))
        connection.execute(SHOP)
    return path


@pytest.fixture
def database(tmp_path):
    return make_database(tmp_path / "geo.duckdb")


@pytest.fixture(scope="session")
def served_file(tmp_path_factory):
    return make_database(tmp_path_factory.mktemp("served") / "geo.duckdb")


@pytest.fixture(scope="session")
def server(served_file):
    """As started with no options."""
    with serving(served_file) as served:
        yield served


@pytest.fixture(scope="session")
def writable(tmp_path_factory):
    with serving(make_database(tmp_path_factory.mktemp("writable") / "geo.duckdb"), "--write") as served:
        yield served


@pytest.fixture(scope="session")
def psycopg():
    return pytest.importorskip("psycopg")


@pytest.fixture(scope="session")
def postgres(psycopg):
    with running_postgres() as real:
        with psycopg.connect(real.url) as connection:
            connection.execute(SHOP)
        yield real


@pytest.fixture
def connect(psycopg):
    opened = []

    def open_one(target, autocommit=True, **options):
        opened.append(psycopg.connect(target.url, autocommit=autocommit, **options))
        return opened[-1]

    yield open_one
    for connection in opened:
        connection.close()


@pytest.fixture
def client(server, connect):
    return connect(server)


@pytest.fixture
def real(postgres, connect):
    return connect(postgres)
