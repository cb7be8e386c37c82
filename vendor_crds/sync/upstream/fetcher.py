"""Fetching many sources at once. A new kind of address is one module and one line in KINDS."""

from __future__ import annotations

import queue
from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from vendor_crds.fetch.network import Network
from vendor_crds.findings import Failure
from vendor_crds.parallel import start_workers
from vendor_crds.sources.request import Download, Request
from vendor_crds.sync.upstream.parsers import parser

if TYPE_CHECKING:
    from vendor_crds.downloads.downloader import Downloads
    from vendor_crds.sync.upstream.filters import Fetched

# Each module offers `fetch(request, downloads) -> Download`, and is imported when first needed.
KINDS = {
    "file": "single_file",
    "archive": "archive",
    "git": "git_directory",
    "oci": "oci_artifact",
    "helm": "chart",
}

Progress = Callable[[int, int, str], None]
Fetch = Callable[[Request, "Downloads"], Download]


def fetch_all(
    requests: Iterable[Request], network: Network, progress: Progress
) -> dict[Request, Fetched | Failure]:
    wanted = list(dict.fromkeys(requests))
    results: dict[Request, Fetched | Failure] = {}
    done: queue.SimpleQueue[tuple[Request, Fetched | BaseException]] = queue.SimpleQueue()
    with parser(wanted) as parse:
        jobs = iter([(request, _fetcher(request)) for request in wanted])

        def fetch_one(request: Request, fetch: Fetch) -> Fetched:
            from vendor_crds.downloads.downloader import uncached

            download = fetch(request, uncached(network, allow_http=request.allow_http))
            from vendor_crds.sync.upstream.filters import select

            return select(download, parse(download), request)

        def work() -> None:
            for request, fetch in jobs:
                try:
                    done.put((request, network.once(request, partial(fetch_one, request, fetch))))
                except BaseException as error:
                    done.put((request, error))

        start_workers(work, min(network.jobs, len(wanted)))
        progress(0, len(wanted), "")
        # It loads while the servers answer.
        import_module(f"{__package__}.filters")
        while len(results) < len(wanted):
            request, result = done.get()
            if isinstance(result, BaseException) and not isinstance(result, Failure):
                raise result
            results[request] = result
            progress(len(results), len(wanted), request.address.dependency)
    return results


def _fetcher(request: Request) -> Fetch:
    fetch: Fetch = import_module(f"{__package__}.{KINDS[request.address.kind]}").fetch
    return fetch
