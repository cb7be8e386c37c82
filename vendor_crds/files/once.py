"""Remembering each piece of work for the length of a run, whichever thread asks."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from vendor_crds.findings import Failure

T = TypeVar("T")


class Once:
    def __init__(self) -> None:
        self._results: dict[Hashable, tuple[Any, Failure | None]] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def __call__(self, key: Hashable, work: Callable[[], T]) -> T:
        """Do `work` for the first caller, and give every other one the same outcome."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results:
                try:
                    self._results[key] = (work(), None)
                except Failure as failure:
                    self._results[key] = (None, failure)
        result, failed = self._results[key]
        if failed:
            raise failed
        return result  # type: ignore[no-any-return]
