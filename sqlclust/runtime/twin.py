"""Inner kernels with a NumPy twin, so that a small job is interpreted a row at a time, not a number."""

from collections.abc import Callable
from typing import Any

from sqlclust.runtime.jit import Kernel, P, R, inner

# For inner kernels that allocate nothing: counting references to their arrays would cost more than they do.
lean = inner(_nrt=False)
# For formulas on numbers, which NumPy arrays can stand in for. Constant arguments fold away.
formula = lean(forceinline=True)


class _Twin(Kernel[..., Any]):
    plain: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.plain(*args, **kwargs)


def interpreted_as(plain: Callable[..., Any]) -> Callable[[Kernel[..., Any]], Kernel[..., Any]]:
    """Python callers of the decorated kernel get `plain`, which must give the same bits."""

    def decorate(compiled: Kernel[..., Any]) -> Kernel[..., Any]:
        twin = _Twin(compiled.py_func, compiled.targetoptions)
        twin.plain = plain
        return twin

    return decorate


def driver(function: Callable[P, R]) -> Callable[P, R]:
    """Control flow over twins: plain Python when Python calls it, and compiled when a kernel does."""
    return interpreted_as(function)(inner(function))
