import re

import pytest

import sqlclust
from docs.build import ROOT, fresh_text, pages
from sqlclust.data import load_samples

each_page = pytest.mark.parametrize("page", pages(), ids=lambda page: page.relative_to(ROOT).as_posix())


@each_page
def test_examples_give_the_output_shown(page):
    assert page.read_text(encoding="utf-8") == fresh_text(page), "run: python docs/build.py"


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.fixture
def python_of(tmp_path, monkeypatch):
    """Runs a page's Python blocks beside the demo's database, and gives their variables."""
    monkeypatch.chdir(tmp_path)
    with sqlclust.connect("geo.duckdb") as connection:
        load_samples(connection)

    def run(page):
        text, variables = (ROOT / page).read_text(encoding="utf-8"), {}
        exec("".join(re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)), variables)
        return variables

    return run


def test_the_readmes_python(python_of, capfd):
    python_of("README.md")
    assert "cluster" in capfd.readouterr().out


def test_the_python_for_jobs(python_of):
    clusters = python_of("docs/jobs.md")["clusters"]
    assert (len(clusters), set(clusters.cluster)) == (1183, {1, 2, 3, 4, 5})


def test_the_python_for_reports(python_of, tmp_path):
    assert "FROM hclust('iris'" in python_of("docs/reports.md")["page"].html
    assert "FROM kmeans('iris'" in (tmp_path / "iris.html").read_text(encoding="utf-8")
