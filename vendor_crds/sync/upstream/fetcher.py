"""Fetching many sources at once. A new kind of address is one module and one line in KINDS."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from importlib import import_module

from vendor_crds import limits
from vendor_crds.fetch.network import Network
from vendor_crds.findings import Failure
from vendor_crds.sources.request import Download, Request
from vendor_crds.sync.upstream.filters import Fetched, select
from vendor_crds.sync.upstream.parsers import parser_pool

# Each module offers `fetch(request, network) -> Download`, and is imported when first needed.
KINDS = {
    "file": "single_file",
    "archive": "archive",
    "git": "git_directory",
    "oci": "oci_artifact",
    "helm": "chart",
}

# The parameter of glibc's mallopt() that limits the number of memory arenas.
_M_ARENA_MAX = -8

Progress = Callable[[int, int, str], None]
Fetch = Callable[[Request, Network], Download]


def fetch_all(
    requests: Iterable[Request], network: Network, progress: Progress
) -> dict[Request, Fetched | Failure]:
    wanted = list(dict.fromkeys(requests))
    results: dict[Request, Fetched | Failure] = {}
    done: queue.SimpleQueue[tuple[Request, Fetched | BaseException]] = queue.SimpleQueue()
    _make_threads_cheap()
    slots = threading.Semaphore(network.jobs)
    with parser_pool(len(wanted)) as parse:
        # The helpers start while these modules are imported.
        jobs = iter([(request, _fetcher(request)) for request in wanted])

        def fetch_one(request: Request, fetch: Fetch) -> Fetched:
            with slots:
                download = fetch(request, network)
            return select(download, request, parse)

        def work() -> None:
            for request, fetch in jobs:
                try:
                    done.put((request, network.once(request, partial(fetch_one, request, fetch))))
                except BaseException as error:
                    done.put((request, error))

        # Daemon threads, unlike an executor's, do not hold up Ctrl-C. There are twice as many as
        # download slots, so that downloads go on while other threads parse.
        for _ in range(min(2 * network.jobs, len(wanted))):
            threading.Thread(target=work, daemon=True).start()
        progress(0, len(wanted), "")
        while len(results) < len(wanted):
            request, result = done.get()
            if not isinstance(result, Fetched | Failure):
                raise result
            results[request] = result
            progress(len(results), len(wanted), request.address.dependency)
    return results


def _make_threads_cheap() -> None:
    """Shrink each thread's 72 MiB of address space, which would soon exceed a `ulimit -v`."""
    threading.stack_size(4 * limits.MIB)
    with suppress(ImportError, OSError, AttributeError):  # Only glibc has it, or needs it.
        import ctypes

        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)


def _fetcher(request: Request) -> Fetch:
    fetch: Fetch = import_module(f"{__package__}.{KINDS[request.address.kind]}").fetch
    return fetch
