"""A Helm chart in an OCI registry."""

from __future__ import annotations

import json
from typing import NamedTuple

from vendor_crds.fetch.address import Address
from vendor_crds.fetch.checks import DIGEST
from vendor_crds.fetch.network import Network
from vendor_crds.fetch.registry import Repository
from vendor_crds.files.digest import sha256
from vendor_crds.findings import Failure
from vendor_crds.kube.values import list_at, text_at

_CHART_LAYERS = ("application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip")


class Package(NamedTuple):
    content: bytes
    # Empty when it did not come from a registry.
    manifest_digest: str = ""


def pull_chart(address: Address, network: Network, *, allow_http: bool = False) -> Package:
    key = ("oci", address.text, address.digest, allow_http)
    return network.once(key, lambda: _pull(address, network, allow_http))


def _pull(address: Address, network: Network, allow_http: bool) -> Package:
    repository = Repository(address.location, address.member, network, allow_http=allow_http)
    manifest = repository.manifest(address.digest or (address.version or "").replace("+", "_"))
    for layer in list_at(json.loads(manifest), "layers"):
        digest = text_at(layer, "digest")
        if text_at(layer, "mediaType") in _CHART_LAYERS and DIGEST.fullmatch(digest):
            return Package(repository.blob(digest), f"sha256:{sha256(manifest)}")
    remedy = "Give the chart's address; this may be the container image's."
    raise Failure("content-invalid", "the artifact is no Helm chart", remedy)
