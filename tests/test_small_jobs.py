import numpy as np

from sqlclust.runtime import jit


def total(values):
    result = 0.0
    for value in values:
        result += value
    return result


def test_a_kernel_that_is_interpreted_often_is_loaded_but_never_compiled(monkeypatch, tmp_path):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(jit, "_LOAD_SECONDS", 0)
    first, later, values = jit.kernel(total), jit.kernel(total), np.arange(5.0)
    with jit.small_job(5):
        assert first(values) == 10
    assert not first.compiled.signatures
    first(values)
    with jit.small_job(5):
        assert later(values) == 10
    assert sum(later.compiled.stats.cache_hits.values()) == 1


def test_no_job_is_small_while_compiling_everything():
    with jit.compiling_everything(), jit.small_job(0):
        assert not jit.is_small_job()
    with jit.small_job(0):
        assert jit.is_small_job()
