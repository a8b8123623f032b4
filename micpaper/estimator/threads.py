"""Share work among threads, in a way that Ctrl-C can stop."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from numbers import Integral
from typing import TypeVar

import numpy as np

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


class _ThreadState(threading.local):
    stop = np.zeros(1, bool)  # compiled code cannot see a signal, so it polls this flag
    is_worker = False


this_thread = _ThreadState()


def count_workers(workers: int | None) -> int:
    """Return the number of threads to use: by default, every core that this process may use."""
    if workers is None:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if not isinstance(workers, Integral) or workers < 1:
        raise ValueError(f"workers must be a whole number of at least 1, not {workers!r}")
    return int(workers)


def map_threads(
    function: Callable[[Job], Outcome], jobs: Iterable[Job], workers: int | None
) -> Iterator[Outcome]:
    """Run the jobs on threads, reading only a few ahead, and yield their outcomes in order."""
    count = count_workers(workers)
    if this_thread.is_worker:  # the cores are already shared out
        yield from map(function, jobs)
        return
    stop = np.zeros(1, bool)

    def enrol() -> None:
        this_thread.stop, this_thread.is_worker = stop, True

    pool = ThreadPoolExecutor(count, initializer=enrol)
    try:
        started = (pool.submit(function, job) for job in jobs)
        running = deque(islice(started, 3 * count))
        while running:
            yield running.popleft().result()
            running.extend(islice(started, 1))
    finally:
        stop[0] = True
        pool.shutdown(cancel_futures=True)
