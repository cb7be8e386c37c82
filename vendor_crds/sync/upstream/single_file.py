"""One YAML or JSON file."""

from __future__ import annotations

from vendor_crds.fetch import file
from vendor_crds.fetch.network import Network
from vendor_crds.files.digest import sha256
from vendor_crds.sources.request import Download, Request


def fetch(request: Request, network: Network) -> Download:
    body = file.download(request.address, network, allow_http=request.allow_http)
    return Download({"sha256": sha256(body)}, {"": body})
