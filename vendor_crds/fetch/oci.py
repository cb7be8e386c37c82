"""A Helm chart, or a Flux artifact, in an OCI registry."""

from __future__ import annotations

import json
from typing import NamedTuple

from vendor_crds import semver
from vendor_crds.fetch.address import Address
from vendor_crds.fetch.checks import DIGEST
from vendor_crds.fetch.network import Network
from vendor_crds.fetch.oci_manifests import CHART_LAYER, image_manifest
from vendor_crds.fetch.registry import Repository
from vendor_crds.files.digest import sha256
from vendor_crds.findings import Failure
from vendor_crds.kube.values import Json, list_at, text_at
from vendor_crds.versions import as_oci_tag, from_oci_tag

_CHART_LAYERS = (CHART_LAYER, "application/tar+gzip")
_FLUX_LAYER = "application/vnd.cncf.flux.content.v1.tar+gzip"


class Package(NamedTuple):
    content: bytes
    # Empty when it did not come from a registry.
    manifest_digest: str = ""
    is_chart: bool = True


def pull(address: Address, network: Network, *, allow_http: bool = False) -> Package:
    reference = address.digest or as_oci_tag(address.version or "")
    key = ("oci", address.location, address.member, reference, allow_http)
    return network.once(key, lambda: _pull(address, reference, network, allow_http))


def pull_chart(address: Address, network: Network, *, allow_http: bool = False) -> Package:
    package = pull(address, network, allow_http=allow_http)
    if not package.is_chart:
        remedy = f"Use {address.text} as the source's address."
        raise Failure("content-invalid", "the artifact is no Helm chart", remedy)
    return package


def matching_version(address: Address, network: Network, *, allow_http: bool) -> str | None:
    """The version that Flux takes for an exact `ref.semver`, whatever its `v` and its build."""
    repository = Repository(address.location, address.member, network, allow_http=allow_http)
    published = [from_oci_tag(tag) for tag in repository.tags()]
    return semver.newest(address.version or "", published)


def _pull(address: Address, reference: str, network: Network, allow_http: bool) -> Package:
    repository = Repository(address.location, address.member, network, allow_http=allow_http)
    tagged = repository.manifest(reference)
    manifest = image_manifest(
        json.loads(tagged), lambda digest: json.loads(repository.manifest(digest)), address.text
    )
    layer = _content_layer(manifest)
    is_chart = text_at(layer, "mediaType") in _CHART_LAYERS
    return Package(repository.blob(text_at(layer, "digest")), f"sha256:{sha256(tagged)}", is_chart)


def _content_layer(manifest: Json) -> Json:
    listed = list_at(manifest, "layers")
    layers = [layer for layer in listed if DIGEST.fullmatch(text_at(layer, "digest"))]
    for layer in layers:
        if text_at(layer, "mediaType") in (*_CHART_LAYERS, _FLUX_LAYER):
            return layer
    # Other tools, and early versions of Flux, push an archive under a container image's type.
    if len(layers) == 1 and text_at(layers[0], "mediaType").endswith("gzip"):
        return layers[0]
    remedy = "Give the chart's or the manifests' address; this may be the container image's."
    raise Failure("content-invalid", "the artifact is no Helm chart and no Flux artifact", remedy)
