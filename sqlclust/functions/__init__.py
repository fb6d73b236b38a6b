"""One declaration per SQL function, by topic. A module joins the catalogue by defining FUNCTIONS.

Every connection imports these modules, so they import `methods` only inside `run`.
"""

from functools import cache
from importlib import import_module
from pkgutil import walk_packages

from sqlclust.functions.declaration import Function


@cache
def catalogue() -> dict[str, Function]:
    modules = [import_module(module.name) for module in walk_packages(__path__, f"{__name__}.")]
    return {function.name: function for module in modules for function in getattr(module, "FUNCTIONS", ())}
