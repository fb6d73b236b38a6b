"""Refusing a job that cannot fit, before it starts."""

from pathlib import Path

from sqlclust.runtime.errors import SqlclustError
from sqlclust.runtime.job import current_job

# Asking the system costs more than a job this small.
_ALWAYS_FITS = 16 << 20
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available_bytes() -> float:
    """The least of free memory, DuckDB's memory_limit, and what the process and its container may add."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    limits = [current_job().memory_limit, psutil.virtual_memory().available]
    if hasattr(process, "rlimit") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        limits.append(cap - used.vms)
    if _CONTAINER_LIMIT.exists() and (text := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        limits.append(int(text) - used.rss)
    return max(0, min(limits))


def require_memory(needed: float, what: str, instead: str) -> None:
    """Raise unless `needed` bytes fit. `what` names the work and `instead` is the way out."""
    if needed > _ALWAYS_FITS and needed > (available := available_bytes()):
        raise SqlclustError(
            f"{what} needs {_size(needed)} of memory, and {_size(available)} is available "
            f"(the lesser of free memory and memory_limit). {instead}"
        )


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
