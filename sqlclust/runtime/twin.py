"""Inner kernels with a NumPy twin, so that a small job is interpreted a row at a time, not a number."""

from collections.abc import Callable
from typing import Any

from sqlclust.runtime.jit import Kernel, P, R, inner, is_small_job

# For inner kernels that allocate nothing: counting references to their arrays would cost more than they do.
lean = inner(_nrt=False)
# For formulas on numbers, which NumPy arrays can stand in for. Constant arguments fold away.
formula = lean(forceinline=True)


class _Twin(Kernel[..., Any]):
    plain: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        is_plain = is_small_job() or self.targetoptions.get("no_cpython_wrapper")
        return (self.plain if is_plain else self.compiled)(*args, **kwargs)


def interpreted_as(plain: Callable[..., Any]) -> Callable[[Kernel[..., Any]], Kernel[..., Any]]:
    """`plain` must give the same bits. Python gets it for an inner kernel, and in a small job for any."""

    def decorate(compiled: Kernel[..., Any]) -> Kernel[..., Any]:
        twin = _Twin(compiled.py_func, compiled.targetoptions)
        twin.plain = plain
        return twin

    return decorate


def driver(function: Callable[P, R]) -> Callable[P, R]:
    """Control flow over twins: plain Python when Python calls it, and compiled when a kernel does."""
    return interpreted_as(function)(inner(function))
