"""Ending the process with the status that was asked for."""

from __future__ import annotations

import gc
import os
import sys
from contextlib import suppress
from typing import NoReturn


def exit_with(status: int) -> NoReturn:
    if "rattler" in sys.modules:
        # Its threads cannot be stopped, and one that wakes while Python shuts down crashes it.
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):
                stream.flush()
        os._exit(status)
    gc.freeze()  # Python would otherwise walk all that was parsed once more, only to exit.
    sys.exit(status)
