"""All that the builds of one run share: programs, downloads, parsed documents and the cache."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from vendor_crds.apiserver.servers import Servers
from vendor_crds.artifacts.checkout import Checkout
from vendor_crds.artifacts.parsing import Parser
from vendor_crds.controllers.flux_crds import FluxCrds
from vendor_crds.downloads.downloader import Downloads
from vendor_crds.fetch.network import Network
from vendor_crds.files.cache import Cache
from vendor_crds.files.ledger import Ledger
from vendor_crds.helm.template import Helm
from vendor_crds.programs.answers import Programs
from vendor_crds.programs.installer import Installer
from vendor_crds.programs.sandbox import Sandbox


class Progress:
    """Counts the owners of every cluster and revision that is being built."""

    def __init__(self, show: Callable[[int, int, str], None]) -> None:
        self._show = show
        self._done = self._total = 0
        self._lock = threading.Lock()

    def expect(self, owners: int) -> None:
        with self._lock:
            self._total += owners

    def finish(self, label: str) -> None:
        with self._lock:
            self._done += 1
            self._show(self._done, self._total, label)

    def clear(self) -> None:
        if self._done:
            self._show(0, 0, "")


class Toolbox(NamedTuple):
    network: Network
    downloads: Downloads
    programs: Programs
    parser: Parser
    helm: Helm
    servers: Servers
    flux_crds: FluxCrds
    progress: Progress
    ledger_of: Callable[[Checkout], Ledger]


@contextmanager
def open_toolbox(
    network: Network,
    *,
    offline: bool,
    show_progress: Callable[[int, int, str], None],
    always_installs: bool = False,
) -> Iterator[Toolbox]:
    """With `always_installs`, `offline` holds for sources and charts, but not for programs."""
    with Cache() as cache, network, Sandbox() as sandbox:
        downloads = Downloads(network, cache, offline=offline)
        # A shared cache would refuse all but downloads, so the others need not even ask it.
        private = None if cache.is_shared else cache
        installer = Installer(network if always_installs or not offline else None)
        programs, parser = Programs(sandbox, private, installer), Parser(private)
        helm = Helm(programs, private)
        flux_crds = FluxCrds(programs, downloads, parser)
        progress = Progress(show_progress)
        ledgers: dict[str, Ledger] = {}

        def ledger_of(checkout: Checkout) -> Ledger:
            # A CI's cache is for one repository, wherever that is checked out.
            name = checkout.address or ("" if cache.is_shared else str(checkout.root))
            if name not in ledgers:
                ledgers.setdefault(name, Ledger(private if checkout.address else cache, name))
            return ledgers[name]

        try:
            with Servers(programs, private) as servers:
                shared = (network, downloads, programs, parser, helm, servers, flux_crds)
                yield Toolbox(*shared, progress, ledger_of)
            for ledger in ledgers.values():
                ledger.save()
        finally:
            progress.clear()
