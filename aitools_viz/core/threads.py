"""Work side by side, always through joblib, with progress and so with a way to cancel."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from threading import Lock
from time import perf_counter
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed
from pandas.api import types

from aitools_viz.core.reporting import track

_SECONDS_A_BLOCK = 0.8
_STEPS_A_BLOCK, _FEWEST_ROWS = 32, 8
_THREADS_A_PROCESSOR = 4
"""More would only take memory for their stacks."""


def check_jobs(n_jobs: Any) -> int | None:
    if n_jobs is not None and (not types.is_integer(n_jobs) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a number of workers, -1 for all processors, or None, not {n_jobs!r}.")
    return None if n_jobs is None else int(n_jobs)


def thread_count(n_jobs: Any) -> int:
    jobs = check_jobs(n_jobs) or 1
    return max(1, min(jobs, _THREADS_A_PROCESSOR * cpu_count()) if jobs > 0 else cpu_count() + 1 + jobs)


def side_by_side(job: Callable[[Any], Any], items: Sequence[Any], task: str, n_jobs: int | None) -> Iterator[Any]:
    """The job's result for each item, in order, from threads or from the backend that the user chose, such as Dask."""
    jobs = check_jobs(n_jobs)
    if jobs is not None and jobs > 1:
        jobs = min(jobs, max(len(items), 1))
    with _started(job, items, Parallel(jobs, prefer="threads", return_as="generator")) as results:
        yield from track((result for result in results), task, len(items))


def in_threads(job: Callable[[Any], Any], items: Sequence[Any], task: str, n_jobs: int | None) -> Iterator[Any]:
    """The same for a job that shares memory with its caller."""
    if (threads := min(thread_count(n_jobs), len(items))) <= 1:
        yield from track(map(job, items), task, len(items))
        return
    # joblib looks for results every 10 ms, which is longer than many jobs take, so each is handed over directly.
    futures: dict[int, Future] = {index: Future() for index in range(len(items))}

    def run(index: int) -> None:
        try:
            futures[index].set_result(job(items[index]))
        except BaseException as error:
            futures[index].set_exception(error)

    with _started(run, range(len(items)), Parallel(threads, backend="threading", return_as="generator")):
        for index in track(range(len(items)), task, len(items)):
            yield futures[index].result()
            del futures[index]


@contextmanager
def _started(job: Callable[[Any], Any], items: Sequence[Any], parallel: Parallel) -> Iterator[Iterator[Any]]:
    """Leaving drops the items that have not started."""
    results = parallel(delayed(job)(item) for item in items)
    try:
        yield results
    finally:
        # An exception makes joblib drop them quietly, where closing it would warn.
        with suppress(InterruptedError):
            results.throw(InterruptedError())


def in_blocks(job: Callable[[slice], None], n: int, size: int, task: str, n_jobs: int | None, least: int = 0) -> None:
    """Run a job on n rows in blocks of at most `size`, or down to `least` where more would keep Ctrl-C waiting."""
    pace, threads = _Pace(n, size, least or max(size // _STEPS_A_BLOCK, 1)), min(thread_count(n_jobs), -(-n // size))
    steps = -(-n // pace.step)
    if threads <= 1:
        for _ in track((None for count in pace.run(job) for _ in range(count)), task, steps):
            pass
        return
    finished: SimpleQueue[BaseException | None] = SimpleQueue()

    def run(_: int) -> None:
        try:
            for count in pace.run(job):
                for _ in range(count):
                    finished.put(None)
        except BaseException as error:
            finished.put(error)

    with _started(run, range(threads), Parallel(threads, backend="threading", return_as="generator")):
        try:
            for _ in track(range(steps), task, steps):
                if (error := finished.get()) is not None:
                    raise error
        finally:
            pace.stop()


def by_holes(job: Callable[[Any], None], rows: np.ndarray, size: int, task: str, n_jobs: int | None) -> None:
    """`in_blocks` for work that grows with a row's holes. The job gets an index of the rows.

    The emptiest rows go first, so that no block takes far longer than the one before it.
    """
    if not np.isnan(rows.min(initial=0)):
        return in_blocks(job, len(rows), size, task, n_jobs)
    order = np.argsort(-np.isnan(rows).sum(axis=1), kind="stable")
    in_blocks(lambda block: job(order[block]), len(rows), size, task, n_jobs, min(size, _FEWEST_ROWS))


class _Pace:
    """Hands out blocks of whole steps. The first has one, and each later one is sized by the time of the last."""

    def __init__(self, n: int, size: int, step: int) -> None:
        self.step, self._n, self._most, self._start, self._lock = step, n, size // step, 0, Lock()

    def run(self, job: Callable[[slice], None]) -> Iterator[int]:
        """Do blocks until none is left, and yield the steps of each."""
        count = 1
        while True:
            with self._lock:
                start, self._start = self._start, self._start + count * self.step
            if start >= self._n:
                return
            stop, began = min(start + count * self.step, self._n), perf_counter()
            job(slice(start, stop))
            seconds = max(perf_counter() - began, 1e-9)
            yield -(-(stop - start) // self.step)
            count = int(min(max(count * _SECONDS_A_BLOCK / seconds, 1), self._most))

    def stop(self) -> None:
        with self._lock:
            self._start = self._n
