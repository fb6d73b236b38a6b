"""Numba itself: its disk cache, and telling the user when it compiles."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numba
from numba.core import event

from sqlclust.runtime.job import current_job


def make_dispatcher(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    dispatcher = numba.njit(**options | {"cache": False})(function)
    if options.get("cache"):
        # Numba tries the package's folder, then the user's cache folder; with neither, run uncached.
        with suppress(RuntimeError):
            dispatcher.enable_caching()
            # Numba watches the kernel's own file only, and would keep a stale copy of a callee.
            dispatcher._cache._cache_file._source_stamp = _source_stamp(function.__module__)
            dispatcher._cache.save_overload = partial(_save_if_room, dispatcher._cache)
    return dispatcher


def _save_if_room(store: Any, signature: Any, compiled: Any) -> None:
    """A full disk must not fail the query."""
    try:
        type(store).save_overload(store, signature, compiled)
    except OSError:
        # Numba writes its index first, which would now point at an older version's code.
        with suppress(OSError):
            os.unlink(store._cache_file._index_path)


def is_on_disk(dispatcher: Any) -> bool:
    """Whether the cache holds the kernel as its source now stands, compiled for this processor."""
    if not hasattr(dispatcher._cache, "_cache_file"):
        return False
    processor = dispatcher.targetctx.codegen().magic_tuple()
    return any(key[1] == processor for key in dispatcher._cache._cache_file._load_index())


@cache
def _source_stamp(module: str) -> tuple[tuple[str, int], ...]:
    """When the module, and each module whose kernels it imports, last changed."""
    found, pending = {module}, [module]
    while pending:
        values = list(vars(sys.modules[pending.pop()]).values())
        new = {value.__module__ for value in values if hasattr(value, "py_func")} - found
        found |= new
        pending += new
    return tuple((name, os.stat(str(sys.modules[name].__file__)).st_mtime_ns) for name in sorted(found))


class _CompileNotice(event.Listener):
    def __init__(self) -> None:
        self._told = False
        self._depth = 0  # Numba compiles under one lock, callees inside their callers

    def on_start(self, started: Any) -> None:
        self._depth += 1
        if not started.data["dispatcher"].py_func.__module__.startswith("sqlclust."):
            return
        current_job().compiling = True
        if not self._told:
            self._told = True
            print("sqlclust: compiling for this machine, once; later runs start at once.", file=sys.stderr)

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if not self._depth:
            current_job().compiling = False


event.register("numba:compile", _CompileNotice())
