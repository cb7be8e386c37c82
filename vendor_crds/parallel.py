"""Doing independent work in threads."""

from __future__ import annotations

import resource
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from vendor_crds import limits

T = TypeVar("T")
R = TypeVar("R")

# glibc reserves 64 MiB of addresses for each thread, a download starts a second one, and most of
# the room must be left for the work itself.
_ADDRESSES_FOR_A_WORKER = 512 * limits.MIB

_workers: set[threading.Thread] = set()
_starting = threading.Lock()


def parallel_map(work: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    """Results come in the order of `items`. Unlike an executor, this does not hold up Ctrl-C."""
    if len(items) < 2 or threads < 2:
        return [work(item) for item in items]
    waiting = enumerate(items)
    results: dict[int, R] = {}
    errors: list[BaseException] = []

    def worker() -> None:
        try:
            for index, item in waiting:
                if errors:
                    return
                results[index] = work(item)
        except BaseException as error:
            errors.append(error)

    for thread in start_workers(worker, min(threads, len(items))):
        thread.join()
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(items))]


def start_workers(worker: Callable[[], None], most: int) -> list[threading.Thread]:
    """Run `worker` in as many threads as there is room for, or else in this one.

    Calls nest, so the workers of the whole process are counted.
    """
    started = []
    with _starting:
        _workers.difference_update([thread for thread in _workers if not thread.is_alive()])
        threading.stack_size(4 * limits.MIB)
        for _ in range(affordable(len(_workers) + most) - len(_workers)):
            thread = threading.Thread(target=worker, daemon=True)
            try:
                thread.start()
            except RuntimeError:  # The system allows no more, as under `ulimit -u`.
                break
            started.append(thread)
        _workers.update(started)
    if not started:
        worker()
    return started


def affordable(threads: int) -> int:
    """Fewer under `ulimit -v`."""
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit == resource.RLIM_INFINITY:
        return threads
    return min(threads, max(1, limit // _ADDRESSES_FOR_A_WORKER))
