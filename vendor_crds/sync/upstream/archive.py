"""A .tar.gz or .zip at an https address."""

from __future__ import annotations

from collections.abc import Mapping

from vendor_crds.downloads.downloader import Downloads
from vendor_crds.fetch.unpack import Archive, Budget, unpack
from vendor_crds.files.digest import sha256
from vendor_crds.sources.request import Download, Request
from vendor_crds.sync.upstream import chart
from vendor_crds.sync.upstream.picking import pick


def fetch(request: Request, downloads: Downloads) -> Download:
    data = downloads.file(request.address)
    budget = Budget()
    return read(unpack(data, budget), budget, {"sha256": sha256(data)}, request, downloads)


def read(
    archive: Archive,
    budget: Budget,
    resolved: Mapping[str, str],
    request: Request,
    downloads: Downloads,
) -> Download:
    top = chart.top_folder(archive)
    if top and f"{top}Chart.yaml" in archive.members and not request.options.has("path"):
        return chart.read(archive, budget, resolved, request, downloads)
    names, notes = pick(archive.members, request.options("path"), top)
    texts = {name.removeprefix(top): archive.read(name) for name in names}
    return Download(resolved, texts, mixed=True, notes=notes)
