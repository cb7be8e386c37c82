"""One YAML or JSON file."""

from __future__ import annotations

from vendor_crds.downloads.downloader import Downloads
from vendor_crds.files.digest import sha256
from vendor_crds.sources.request import Download, Request


def fetch(request: Request, downloads: Downloads) -> Download:
    body = downloads.file(request.address)
    return Download({"sha256": sha256(body)}, {"": body})
