"""Sharing out groups of any size: a large one in several tasks, and many small ones in one call."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sqlclust.methods.segments import batches, offsets_from, owners, ranges
from sqlclust.runtime.arrays import Ints
from sqlclust.runtime.job import checkpoint
from sqlclust.runtime.parallel import map_parallel

BLOCK = 4096


def run_tasks(work: Callable[..., None], offsets: Ints, most: Ints | int, *args: Any, stage: str) -> None:
    """Call `work(tasks, *args)`. A task is a group, and the start and stop of up to `most` of its items.

    A group's tasks depend neither on the other groups nor on the thread count.
    """
    counts = np.diff(offsets)
    most = np.broadcast_to(np.maximum(most, 1), len(counts))
    pieces = -(-counts // most)
    group = owners(offsets_from(pieces))
    starts = ranges(0, pieces) * most[group]
    stops = np.minimum(starts + most[group], counts[group])
    tasks = np.column_stack([group, starts, stops])
    map_parallel(lambda batch: work(tasks[batch], *args), batches(stops - starts, BLOCK), stage)
    checkpoint()  # a cancelled kernel just stops early
