"""Verifying downloads in helper processes, since parsing holds Python's one interpreter lock."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from vendor_crds.findings import Failure, Finding
from vendor_crds.sources.request import Download, Request

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from vendor_crds.sync.upstream.filters import Fetched

Verify = Callable[[Download, Request], "Fetched | Finding"]

_MOST_HELPERS = 4
# With fewer downloads than this, helpers cost more time than they save.
_WORTH_HELPERS = 4


@contextmanager
def verifier(downloads: int) -> Iterator[Verify]:
    """A function that many threads may call. Enter this before starting them, since it forks."""
    one_at_a_time = threading.Lock()

    def verify_here(download: Download, request: Request) -> Fetched | Finding:
        with one_at_a_time:
            return _verify(download, request)

    pool = _start_pool() if downloads >= _WORTH_HELPERS else None
    if pool is None:
        yield verify_here
        return
    from concurrent.futures import BrokenExecutor

    def verify_in_helper(download: Download, request: Request) -> Fetched | Finding:
        try:
            verified = pool.submit(_verify, download, request).result()
        except BrokenExecutor:  # A helper was killed, perhaps for lack of memory.
            return verify_here(download, request)
        return verified if isinstance(verified, Finding) else _without_copy(verified, download)

    try:
        yield verify_in_helper
    finally:
        pool.shutdown(cancel_futures=True)


def _start_pool() -> Executor | None:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    helpers = min(os.cpu_count() or 1, _MOST_HELPERS)
    try:
        pool = ProcessPoolExecutor(helpers, multiprocessing.get_context("fork"), _prepare_helper)
    except (OSError, NotImplementedError):  # Some containers have no /dev/shm for the pool's locks.
        return None
    pool.submit(int)  # The first task forks all helpers.
    return pool


def _verify(download: Download, request: Request) -> Fetched | Finding:
    """A refusal is returned, since a `Failure` cannot be sent between processes."""
    from vendor_crds.sync.upstream.filters import select

    try:
        return select(download, request)
    except Failure as failure:
        return failure.finding


def _without_copy(fetched: Fetched, download: Download) -> Fetched:
    """A file that is vendored whole comes back as a copy, which would double the memory in use."""
    whole = download.texts.get("")
    outputs = [
        output._replace(content=whole) if whole and output.content == whole else output
        for output in fetched.outputs
    ]
    return fetched._replace(outputs=outputs)


def _prepare_helper() -> None:
    # The main process handles Ctrl-C, and then shuts the pool down.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    import_module("vendor_crds.sync.upstream.filters")


def _exit_with_parent() -> None:
    """A helper that outlived a killed sync would keep holding the repository's lock."""
    import multiprocessing

    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
