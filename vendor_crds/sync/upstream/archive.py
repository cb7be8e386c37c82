"""A .tar.gz or .zip at an https address."""

from __future__ import annotations

from collections.abc import Mapping

from vendor_crds.fetch import file
from vendor_crds.fetch.network import Network
from vendor_crds.fetch.unpack import Archive, Budget, unpack
from vendor_crds.files.digest import sha256
from vendor_crds.sources.request import Download, Request
from vendor_crds.sync.upstream import chart
from vendor_crds.sync.upstream.picking import pick


def fetch(request: Request, network: Network) -> Download:
    data = file.download(request.address, network, allow_http=request.allow_http)
    budget = Budget()
    return read(unpack(data, budget), budget, {"sha256": sha256(data)}, request, network)


def read(
    archive: Archive,
    budget: Budget,
    resolved: Mapping[str, str],
    request: Request,
    network: Network,
) -> Download:
    top = chart.top_folder(archive)
    if top and f"{top}Chart.yaml" in archive.members and not request.options.has("path"):
        return chart.read(archive, budget, resolved, request, network)
    names, notes = pick(archive.members, request.options("path"), top)
    texts = {name.removeprefix(top): archive.read(name) for name in names}
    return Download(resolved, texts, mixed=True, notes=notes)
