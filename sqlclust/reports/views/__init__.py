"""One view per pair of files. NAME.py defines POSITION and `panel(subject)`, which gives None where the
view does not suit; NAME.js draws the panel's data with `view("NAME", ...)`. Both are found by their name.
"""

from collections.abc import Iterator, Mapping
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, NamedTuple

from sqlclust.reports.subject import Subject
from sqlclust.runtime.job import checkpoint


class Panel(NamedTuple):
    title: str
    about: str  # how to read it
    data: Mapping[str, Any]  # JSON, which may hold NumPy arrays
    note: str = ""  # what it leaves out, such as all but a sample
    wide: bool = False


def panels(subject: Subject) -> Iterator[tuple[str, Panel]]:
    modules = {module.name: import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)}
    for done, name in enumerate(sorted(modules, key=lambda name: modules[name].POSITION)):
        checkpoint("drawing", done / len(modules))
        if panel := modules[name].panel(subject):
            yield name, panel
