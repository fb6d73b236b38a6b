import pandas
import pytest
import sqlalchemy

import sqlclust

QUERY = sqlalchemy.text("SELECT cluster FROM hclust('t', 'x', 'single', maxclust => :k) ORDER BY x")


@pytest.mark.parametrize("form", [lambda path: path, str, lambda path: f"duckdb:///{path}"])
def test_every_pooled_connection_has_the_functions(tmp_path, form):
    engine = sqlclust.create_engine(form(tmp_path / "geo data.duckdb"))
    pandas.DataFrame({"x": [0, 1, 10]}).to_sql("t", engine, index=False)
    with engine.connect() as first, engine.connect() as second:
        first.rollback()
        assert first.scalars(QUERY, {"k": 2}).all() == second.scalars(QUERY, {"k": 2}).all() == [1, 1, 2]
    assert pandas.read_sql(QUERY, engine, params={"k": 1})["cluster"].tolist() == [1, 1, 1]
    assert sqlalchemy.inspect(engine).get_table_names() == ["t"]
    engine.dispose()
    assert (tmp_path / "geo data.duckdb").exists()


def test_in_memory_by_default():
    with sqlclust.create_engine().begin() as connection:
        connection.exec_driver_sql("CREATE TABLE t AS SELECT unnest([0, 9, 10]) AS x")
        assert connection.scalars(QUERY, {"k": 2}).all() == [2, 1, 1]
