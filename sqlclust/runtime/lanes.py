"""Lanes: a run of floats that a kernel holds in vector registers and treats as one number.

Numba vectorises a loop over one array well, but keeps no block of running sums in registers.
Lanes take arithmetic, comparisons and a few NumPy functions (see lanes_llvm.py), also with plain
numbers. `np.maximum`, `np.minimum` and `np.fmax` give their second argument if either is NaN.
They exist in compiled code only.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from sqlclust.runtime.arrays import Array
from sqlclust.runtime.jit import Kernel

LANE_BYTES = 128
FRACTION_BITS = 52  # of a double


def aligned(size: int, dtype: DTypeLike = np.float64) -> Array:
    """An empty array that starts on a cache line, or every load would touch one more."""
    memory = np.empty(size * np.dtype(dtype).itemsize + LANE_BYTES, np.uint8)
    return memory[-memory.ctypes.data % LANE_BYTES :][: len(memory) - LANE_BYTES].view(dtype)


class _Primitive(Kernel[..., Any]):
    def __init__(self, declaration: Callable[..., Any]) -> None:
        super().__init__(declaration, {"no_cpython_wrapper": True})

    @property
    def _numba_type_(self) -> Any:
        from sqlclust.runtime.lanes_llvm import primitive_type

        return primitive_type(self.py_func.__name__)


@_Primitive
def zeros(array: Array) -> Any:
    """Lanes of zero, of the array's type."""


@_Primitive
def load(array: Array, start: int) -> Any:
    """The lanes at a flat position of a C-contiguous array."""


@_Primitive
def store(array: Array, start: int, lanes: Any) -> None:
    """The reverse of `load`."""


@_Primitive
def multiply_add(a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once where the processor can."""


@_Primitive
def differing_fields(a: Any, b: Any, tops: float) -> Any:
    """How many bit fields differ in the fractions of doubles or lanes. `tops` sums each field's top bit.

    A field wider than one bit leaves its top bit clear.
    """


@_Primitive
def bits(comparison: Any) -> Any:
    """An integer with bit i set where the comparison holds in lane i."""


@_Primitive
def lowest_bit(number: int) -> Any:
    """The position of the lowest set bit."""
