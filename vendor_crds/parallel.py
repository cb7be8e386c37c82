"""Doing independent work in threads."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from vendor_crds import limits

T = TypeVar("T")
R = TypeVar("R")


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

    threading.stack_size(4 * limits.MIB)
    workers = [threading.Thread(target=worker, daemon=True) for _ in items[:threads]]
    for thread in workers:
        thread.start()
    for thread in workers:
        thread.join()
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(items))]
