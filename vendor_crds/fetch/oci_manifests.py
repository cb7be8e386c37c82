"""From an OCI manifest, or an image index, to its layers."""

from __future__ import annotations

from collections.abc import Callable

from vendor_crds.fetch.checks import DIGEST
from vendor_crds.fetch.layers import Layer
from vendor_crds.findings import Failure
from vendor_crds.kube.values import Json, list_at, map_at, text_at

_NESTED_INDEXES = 4


def layers_of(manifest: Json, manifest_at: Callable[[str], Json], address: str) -> list[Layer]:
    """An index is followed with `manifest_at`, which downloads a manifest by its digest."""
    depth = 0
    while entries := list_at(manifest, "manifests"):
        depth += 1
        if depth > _NESTED_INDEXES:
            cause = f"{address} nests more than the limit of {_NESTED_INDEXES} image indexes"
            raise Failure("limit-exceeded", cause, "Pin the digest of the artifact itself.")
        manifest = manifest_at(_default_platform_digest(entries, address))
    layers = [
        Layer(text_at(layer, "mediaType"), text_at(layer, "digest"))
        for layer in list_at(manifest, "layers")
    ]
    if not layers:
        raise Failure("content-invalid", f"{address} has no layer", "Check the address.")
    return layers


def _default_platform_digest(entries: list[Json], address: str) -> str:
    """Flux takes an index's first entry that is for linux/amd64, or for no platform."""
    for entry in entries:
        platform, digest = map_at(entry, "platform"), text_at(entry, "digest")
        is_default = (platform.get("os"), platform.get("architecture")) == ("linux", "amd64")
        if (is_default or not platform) and DIGEST.fullmatch(digest):
            return digest
    cause = f"the image index of {address} has no entry for linux/amd64"
    raise Failure("content-invalid", cause, "Pin the digest of one of its entries.")
