import re

import pytest

from docs.build import ROOT, fresh_text, pages

each_page = pytest.mark.parametrize("page", pages(), ids=lambda page: page.relative_to(ROOT).as_posix())


@each_page
def test_examples_give_the_output_shown(page):
    assert page.read_text(encoding="utf-8") == fresh_text(page), "run: python docs/build.py"


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
