"""One declaration per SQL function. A module here joins the catalogue by defining FUNCTIONS.

Every connection imports these modules, so they import `methods` only inside `run`.
"""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from sqlclust.functions.declaration import Function


@cache
def catalogue() -> dict[str, Function]:
    modules = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
    return {function.name: function for module in modules for function in getattr(module, "FUNCTIONS", ())}
