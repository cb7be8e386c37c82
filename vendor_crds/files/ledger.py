"""What earlier runs have worked out about one repository. It is one entry of the cache."""

from __future__ import annotations

import marshal
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

from vendor_crds.files.cache import Cache

T = TypeVar("T")

_UNUSED_DAYS = 30
# Beside those that a run has used, so that a few branches can take turns.
_SPARE_RECORDS = 2


class Ledger:
    """Any thread may use it. Without a cache, it lasts for one run.

    It is written with `marshal`, which is fast, and, unlike `pickle`, runs no code when it is read.
    """

    def __init__(self, cache: Cache | None, repository: str) -> None:
        self._cache, self._key = cache, f"{sys.version} {repository}"
        stored = cache.get("ledger", self._key) if cache else None
        # Each slot has the day of its last use, and its records, the newest first.
        self._slots: dict[str, tuple[int, list[bytes]]]
        self._facts: dict[str, Any]
        self._slots, self._facts = marshal.loads(stored) if stored else ({}, {})
        self._used: dict[str, dict[bytes, None]] = {}
        self._asked: set[str] = set()
        self._has_news = False

    @property
    def is_shared(self) -> bool:
        """Whether strangers may read it."""
        return self._cache is not None and self._cache.is_shared

    def fact(
        self, question: str, find_out: Callable[[], T], lasts: Callable[[], bool] = lambda: True
    ) -> T:
        """`question` has to name all that the answer depends on. The answer must be no secret."""
        self._asked.add(question)
        if question not in self._facts:
            found = find_out()
            if not lasts():
                return found
            self._facts[question], self._has_news = found, True
        answer: T = self._facts[question]
        return answer

    def records(self, slot: str) -> list[bytes]:
        return self._slots[slot][1] if slot in self._slots else []

    def keep(self, slot: str, record: bytes) -> None:
        """For a new record, and for an earlier one that was of use."""
        self._used.setdefault(slot, {})[record] = None

    def attach(self, name: str, content: bytes) -> None:
        """For a large part of a record that few runs need. It may be gone when one does."""
        if self._cache:
            self._cache.put("attachment", name, content, is_public=True)

    def attachment(self, name: str) -> bytes | None:
        return self._cache.get("attachment", name) if self._cache else None

    def save(self) -> None:
        today = int(time.time() / 86400)
        slots = {slot: kept for slot, kept in self._slots.items() if kept[0] > today - _UNUSED_DAYS}
        for slot, used in list(self._used.items()):
            day, earlier = slots.get(slot, (0, []))
            if day != today or not all(record in earlier for record in used):
                spare = [record for record in earlier if record not in used]
                slots[slot], self._has_news = (today, [*used, *spare[:_SPARE_RECORDS]]), True
        facts = self._facts
        if len(facts) > 2 * len(self._asked):
            facts = {
                question: facts[question] for question in list(self._asked) if question in facts
            }
        if self._cache and self._has_news:
            self._cache.put("ledger", self._key, marshal.dumps((slots, facts)), is_public=True)
