"""Work side by side, always through joblib, with progress and so with a way to cancel."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

from joblib import Parallel, cpu_count, delayed
from pandas.api import types

from aitools_viz.core.reporting import track


def check_jobs(n_jobs: Any) -> int | None:
    if n_jobs is not None and (not types.is_integer(n_jobs) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a number of workers, -1 for all processors, or None, not {n_jobs!r}.")
    return None if n_jobs is None else int(n_jobs)


def thread_count(n_jobs: Any) -> int:
    jobs = check_jobs(n_jobs) or 1
    return max(1, jobs if jobs > 0 else cpu_count() + 1 + jobs)


def side_by_side(job: Callable[[Any], Any], items: Sequence[Any], task: str, n_jobs: int | None) -> Iterator[Any]:
    """The job's result for each item, in order, from threads or from the backend that the user chose, such as Dask."""
    with _started(job, items, Parallel(check_jobs(n_jobs), prefer="threads", return_as="generator")) as results:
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


def in_blocks(job: Callable[[slice], None], n: int, size: int, task: str, n_jobs: int | None) -> None:
    """Run a job on each block of `size` among n rows."""
    for _ in in_threads(job, [slice(start, start + size) for start in range(0, n, size)], task, n_jobs):
        pass
