"""Kernels: Python functions that Numba compiles on first use.

Importing Numba and compiling cost more than a small job does, so inside `small_job` the same
source runs as plain Python. Such a kernel must give the same bits both ways.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property, update_wrapper
from typing import Any, Generic, ParamSpec, TypeVar, overload

import numpy as np

from sqlclust.runtime.job import current_job

P = ParamSpec("P")
R = TypeVar("R")

# About a tenth of a second of interpreted loop bodies.
SMALL_JOB_STEPS = 300_000

_small = ContextVar("small", default=False)


class Kernel(Generic[P, R]):
    def __init__(self, function: Callable[P, R], options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self.py_func = function
        self.targetoptions = options  # Numba reads `inline` from here
        self._loaded = False

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if _small.get() and not self._loaded:
            return self.py_func(*args, **kwargs)
        if self.targetoptions.get("no_cpython_wrapper"):
            raise TypeError(f"{self.py_func.__name__} is an inner kernel; only kernels may call it")
        result = self.compiled(*args, **kwargs)
        self._loaded = True
        return result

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
    is_small = steps <= SMALL_JOB_STEPS and job.small_steps <= 3 * SMALL_JOB_STEPS  # many groups add up
    job.small_steps += steps if is_small else 0
    token = _small.set(is_small)
    try:
        with np.errstate(all="ignore"):  # compiled code does not warn either
            yield
    finally:
        _small.reset(token)


def is_small_job() -> bool:
    return _small.get()
