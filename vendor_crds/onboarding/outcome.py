"""What `init` does about one file."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple


class Outcome(NamedTuple):
    """Write `content`, or ask the user to add `by_hand`. With neither, the file is as it should be.

    `steps` are what only the user can do about it.
    """

    file: Path
    content: bytes | None = None
    why_not: str = ""
    by_hand: str = ""
    steps: tuple[str, ...] = ()
