"""Parsing downloads in helper processes, since parsing holds Python's one interpreter lock."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from vendor_crds import limits
from vendor_crds.findings import Failure, Finding
from vendor_crds.sources.request import Download, Request

if TYPE_CHECKING:
    from vendor_crds.sync.upstream.documents import Manifest

# The outcome for each of a download's texts, in their order.
Parse = Callable[[Download], "list[list[Manifest] | Finding]"]

_MOST_HELPERS = 4
_MOST_TASKS = 256
# With fewer single files than this, helpers cost more time than they save.
_WORTH_HELPERS = 4


@contextmanager
def parser(requests: Sequence[Request]) -> Iterator[Parse]:
    """A function that many threads may call. Enter this before starting them, since it forks."""
    has_packages = any(request.address.kind != "file" for request in requests)
    pool = _start_pool() if has_packages or len(requests) >= _WORTH_HELPERS else None
    one_at_a_time = threading.Lock()

    def parse_download(download: Download) -> list[list[Manifest] | Finding]:
        parse_text = partial(_parse, drop_hooks=download.is_chart)
        texts = download.texts
        _require_few_values(texts.values())
        if pool:
            # Handing over a task costs more than parsing a small file.
            chunksize = 1 + len(texts) // _MOST_TASKS
            with suppress(BrokenExecutor):  # A helper was killed, perhaps for lack of memory.
                return list(pool.map(parse_text, texts.values(), texts, chunksize=chunksize))
        with one_at_a_time:
            return list(map(parse_text, texts.values(), texts))

    try:
        yield parse_download
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)


def _require_few_values(texts: Iterable[bytes]) -> None:
    """Each value of YAML or JSON takes one of these marks, and they are quick to count."""
    marks = 0
    for text in texts:
        marks += len(text) - len(text.translate(None, b",:-?[{")) - 3 * text.count(b"---")
    if marks > limits.DOWNLOAD_VALUES:
        cause = f"it holds more than the limit of about {limits.DOWNLOAD_VALUES:,} values"
        remedy = "Point the source at something smaller, or choose among its files with path=."
        raise Failure("limit-exceeded", cause, remedy)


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


def _parse(text: bytes, origin: str, drop_hooks: bool) -> list[Manifest] | Finding:
    """A refusal is returned, since a `Failure` cannot be sent between processes."""
    from vendor_crds.sync.upstream.documents import parse

    try:
        return parse(text, origin, drop_hooks)
    except Failure as failure:
        return failure.finding


def _prepare_helper() -> None:
    # The main process handles Ctrl-C, and then shuts the pool down.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    import_module("vendor_crds.sync.upstream.documents")


def _exit_with_parent() -> None:
    """A helper that outlived a killed sync would keep holding the repository's lock."""
    import multiprocessing

    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
