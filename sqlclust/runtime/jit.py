"""Kernels: Python functions that Numba compiles on first use.

Importing Numba and compiling cost more than a small job does, so inside `small_job` the same
source runs as plain Python. Such a kernel must give the same bits both ways. A process that keeps
running small jobs moves on to the compiled kernels that are on disk.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property, update_wrapper
from time import thread_time
from typing import Any, Generic, ParamSpec, TypeVar, overload

import numpy as np

from sqlclust.runtime.job import current_job

P = ParamSpec("P")
R = TypeVar("R")

# About a tenth of a second of interpreted loop bodies.
SMALL_JOB_STEPS = 300_000
# What importing Numba takes, and then loading one kernel from its cache.
_IMPORT_SECONDS, _LOAD_SECONDS = 0.5, 0.01

_small = ContextVar("small", default=False)
_may_interpret = True


class Kernel(Generic[P, R]):
    def __init__(self, function: Callable[P, R], options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self.py_func = function
        self.targetoptions = options  # Numba reads `inline` from here
        self._loaded = False
        self._interpreted_seconds = 0.0

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if self.targetoptions.get("no_cpython_wrapper"):
            if _small.get():
                return self.py_func(*args, **kwargs)
            raise TypeError(f"{self.py_func.__name__} is an inner kernel; only kernels may call it")
        if _small.get() and not self._loaded and not self._is_worth_loading():
            start = thread_time()
            result = self.py_func(*args, **kwargs)
            self._interpreted_seconds += thread_time() - start
            return result
        result = self.compiled(*args, **kwargs)
        self._loaded = True
        return result

    def _is_worth_loading(self) -> bool:
        """Once interpreting has cost what loading would, and only if loading does not mean compiling."""
        if self._interpreted_seconds < (_LOAD_SECONDS if "numba" in sys.modules else _IMPORT_SECONDS):
            return False
        from sqlclust.runtime.compiler import is_on_disk

        self._interpreted_seconds = 0.0
        return is_on_disk(self.compiled)

    @cached_property
    def compiled(self) -> Any:
        from sqlclust.runtime.compiler import make_dispatcher

        return make_dispatcher(self.py_func, self.targetoptions)

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return self.compiled._numba_type_


class _Decorator:
    def __init__(self, **defaults: Any) -> None:
        self._defaults = defaults

    @overload
    def __call__(self, function: Callable[P, R], /) -> Kernel[P, R]: ...
    @overload
    def __call__(self, /, **options: Any) -> "_Decorator": ...
    def __call__(self, function: Any = None, /, **options: Any) -> Any:
        if function is None:
            return _Decorator(**self._defaults | options)
        return Kernel(function, self._defaults)


_COMMON = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

# Called from Python, and cached on disk. Takes Numba's options: @kernel(fastmath=...).
kernel = _Decorator(**_COMMON, cache=True)
# Called from kernels only, which spares compiling a Python wrapper.
inner = _Decorator(**_COMMON, no_cpython_wrapper=True)


@contextmanager
def small_job(steps: float) -> Iterator[None]:
    """Interpret kernels that are not loaded yet, if the work inside is at most SMALL_JOB_STEPS."""
    job = current_job()
    # Many groups add up.
    is_small = _may_interpret and steps <= SMALL_JOB_STEPS and job.small_steps <= 3 * SMALL_JOB_STEPS
    job.small_steps += steps if is_small else 0
    token = _small.set(is_small)
    try:
        with np.errstate(all="ignore"):  # compiled code does not warn either
            yield
    finally:
        _small.reset(token)


@contextmanager
def compiling_everything() -> Iterator[None]:
    """No job in the process counts as small, so that a modest table reaches the kernels of a huge one."""
    global _may_interpret
    _may_interpret = False
    try:
        yield
    finally:
        _may_interpret = True


def is_small_job() -> bool:
    return _small.get()
