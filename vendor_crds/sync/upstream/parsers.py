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
from vendor_crds.sync.upstream import documents

Parse = Callable[[bytes, str, bool], list[documents.Manifest]]

_MOST_HELPERS = 4
# With fewer downloads than this, the parsing is done before a helper has started.
_WORTH_HELPERS = 4
_PACKAGE_HOME = str(Path(__file__).parents[3])
_HELPER = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


@contextmanager
def parser_pool(downloads: int) -> Iterator[Parse]:
    """A `documents.parse` that many threads may call.

    Each waits for a free helper, so only a few parsed documents are in memory at once.
    """
    # None stands for this process, which parses when there is no helper.
    idle: queue.SimpleQueue[subprocess.Popen[bytes] | None] = queue.SimpleQueue()

    def parse(data: bytes, origin: str, drop_hooks: bool) -> list[documents.Manifest]:
        helper = idle.get()
        try:
            if helper and (manifests := _ask(helper, (data, origin, drop_hooks))):
                return manifests
            # Whatever a helper fails on is done here again, where the failure can be raised.
            return documents.parse(data, origin, drop_hooks)
        finally:
            idle.put(helper)

    with ExitStack() as helpers:
        with suppress(OSError):
            for _ in range(_helpers_wanted(downloads)):
                helper = _start_helper()
                helpers.callback(_stop, helper)
                idle.put(helper)
        if idle.empty():
            idle.put(None)
        yield parse


def _helpers_wanted(downloads: int) -> int:
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    else:
        cores = os.cpu_count() or 1
    if cores == 1 or downloads < _WORTH_HELPERS:
        return 0
    return min(cores, _MOST_HELPERS)


def _start_helper() -> subprocess.Popen[bytes]:
    import_path = [*filter(os.path.isabs, sys.path), _PACKAGE_HOME]
    return subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _HELPER, *import_path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        pipesize=limits.MIB,
    )


def _ask(helper: subprocess.Popen[bytes], question: object) -> list[documents.Manifest]:
    """The helper's answer. Empty if the text is invalid, or the helper has died."""
    assert helper.stdin and helper.stdout
    try:
        pickle.dump(question, helper.stdin)
        helper.stdin.flush()
        return list(pickle.load(helper.stdout))
    except (OSError, ValueError, EOFError, pickle.UnpicklingError):
        return []


def _stop(helper: subprocess.Popen[bytes]) -> None:
    helper.kill()
    # Leaving the block closes the helper's pipes, and waits for it.
    with suppress(OSError), helper:
        pass


def serve() -> None:
    """A helper's main loop. It ends when its input closes, so also if the parent is killed."""
    gc.set_threshold(200_000)
    with suppress(EOFError):
        while question := pickle.load(sys.stdin.buffer):
            answer = []
            with suppress(Failure):
                answer = documents.parse(*question)
            pickle.dump(answer, sys.stdout.buffer)
            sys.stdout.buffer.flush()
