"""Fetching many sources at once. A new kind of address is one module and one line in KINDS."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module

from vendor_crds.fetch.filters import Fetched, select
from vendor_crds.fetch.network import Network
from vendor_crds.fetch.request import Download, Request
from vendor_crds.findings import Failure

# Each module offers `fetch(request, network) -> Download`, and is imported when first needed.
KINDS = {
    "file": "file",
    "archive": "archive",
    "git": "git_directory",
    "oci": "oci",
    "helm": "helm_repository",
}

Progress = Callable[[int, int, str], None]
Fetch = Callable[[Request, Network], Download]

# Parsing holds the interpreter anyway. One at a time keeps a single parsed document in memory.
_PARSING = threading.Lock()


def fetch_all(
    requests: Iterable[Request], network: Network, progress: Progress
) -> dict[Request, Fetched | Failure]:
    waiting = [(request, _fetcher(request)) for request in dict.fromkeys(requests)]
    total = len(waiting)
    jobs = iter(waiting)
    done: queue.SimpleQueue[tuple[Request, Fetched | BaseException]] = queue.SimpleQueue()

    def work() -> None:
        for request, fetch in jobs:
            try:
                done.put((request, network.once(request, partial(_one, fetch, request, network))))
            except BaseException as error:
                done.put((request, error))

    # Daemon threads, unlike an executor's, do not hold up Ctrl-C.
    for _ in range(min(network.jobs, total)):
        threading.Thread(target=work, daemon=True).start()
    results: dict[Request, Fetched | Failure] = {}
    progress(0, total, "")
    while len(results) < total:
        request, result = done.get()
        if not isinstance(result, Fetched | Failure):
            raise result
        results[request] = result
        progress(len(results), total, request.address.dependency)
    return results


def _fetcher(request: Request) -> Fetch:
    fetch: Fetch = import_module(f"vendor_crds.fetch.{KINDS[request.address.kind]}").fetch
    return fetch


def _one(fetch: Fetch, request: Request, network: Network) -> Fetched:
    download = fetch(request, network)
    with _PARSING:
        return select(download, request)
