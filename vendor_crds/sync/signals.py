"""Keeping Ctrl-C and SIGTERM from splitting a commit from its files."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def postponed_signals() -> Iterator[list[int]]:
    """Gives the signals that arrive meanwhile. Git would go on committing after we had left."""
    received: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
