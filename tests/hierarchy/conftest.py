import numpy as np
import pytest

from sqlclust.runtime.jit import Kernel


@pytest.fixture
def both_ways(monkeypatch):
    """Call a function interpreted and compiled, and insist on the same bits."""

    def run(function, *arguments):
        with monkeypatch.context() as patch:
            patch.setattr(Kernel, "__call__", lambda self, *args: self.py_func(*args))
            interpreted = function(*arguments)
        with monkeypatch.context() as patch:
            patch.setattr(Kernel, "__call__", lambda self, *args: self.compiled(*args))
            np.testing.assert_array_equal(function(*arguments), interpreted)
        return interpreted

    return run
