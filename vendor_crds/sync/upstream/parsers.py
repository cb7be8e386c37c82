"""Verifying downloads in helper processes, since parsing holds Python's one interpreter lock."""

from __future__ import annotations

import gc
import os
import pickle
import queue
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from vendor_crds import limits
from vendor_crds.findings import Failure
from vendor_crds.sync.upstream import documents as pieces

Cut = Callable[[bytes, str, bool], list[pieces.Piece]]

_MOST_HELPERS = 4
# Fewer downloads are parsed before a helper has started.
_WORTH_HELPERS = 4
_PACKAGE_HOME = str(Path(__file__).parents[3])
_HELPER = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as it; it.serve()"


@contextmanager
def cutting(downloads: int) -> Iterator[Cut]:
    """A `cut` for many threads. Each parses in turn, so few parsed documents are in memory."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    wanted = min(cores, _MOST_HELPERS) if cores > 1 and downloads >= _WORTH_HELPERS else 0
    idle: queue.SimpleQueue[subprocess.Popen[bytes] | None] = queue.SimpleQueue()

    def cut(data: bytes, origin: str, drop_hooks: bool) -> list[pieces.Piece]:
        helper = idle.get()
        try:
            answer = helper and _ask(helper, (data, origin, drop_hooks))
            # Whatever a helper fails on is done here again, where the failure can be raised.
            return answer or pieces.cut(data, origin, drop_hooks)
        finally:
            idle.put(helper)

    with ExitStack() as helpers:
        with suppress(OSError):
            for _ in range(wanted):
                helper = subprocess.Popen(
                    [
                        sys.executable,
                        "-I",
                        "-S",
                        "-c",
                        _HELPER,
                        *filter(os.path.isabs, sys.path),
                        _PACKAGE_HOME,
                    ],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    pipesize=limits.MIB,
                )
                helpers.callback(_stop, helper)
                idle.put(helper)
        if idle.empty():
            idle.put(None)
        yield cut


def _ask(helper: subprocess.Popen[bytes], question: object) -> list[pieces.Piece]:
    assert helper.stdin and helper.stdout
    try:
        pickle.dump(question, helper.stdin)
        helper.stdin.flush()
        return list(pickle.load(helper.stdout))
    except (OSError, ValueError, EOFError, pickle.UnpicklingError):
        return []


def _stop(helper: subprocess.Popen[bytes]) -> None:
    helper.kill()
    with suppress(OSError), helper:
        pass


def serve() -> None:
    """The helper's side. It ends with its input, also when the parent is killed."""
    gc.set_threshold(200_000)
    with suppress(EOFError):
        while question := pickle.load(sys.stdin.buffer):
            answer = []
            with suppress(Failure):
                answer = pieces.cut(*question)
            pickle.dump(answer, sys.stdout.buffer)
            sys.stdout.buffer.flush()
