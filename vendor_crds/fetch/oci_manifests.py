"""From an OCI image index to the manifest that lists the layers."""

from __future__ import annotations

from collections.abc import Callable

from vendor_crds.fetch.checks import DIGEST
from vendor_crds.findings import Failure
from vendor_crds.kube.values import Json, list_at, map_at, text_at

CHART_LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
_NESTED_INDEXES = 4


def image_manifest(manifest: Json, manifest_at: Callable[[str], Json], address: str) -> Json:
    """`manifest` itself, unless it is an index. `manifest_at` downloads one by its digest."""
    depth = 0
    while entries := list_at(manifest, "manifests"):
        depth += 1
        if depth > _NESTED_INDEXES:
            cause = f"{address} nests more than the limit of {_NESTED_INDEXES} image indexes"
            raise Failure("limit-exceeded", cause, "Pin the digest of the artifact itself.")
        manifest = manifest_at(_default_platform_digest(entries, address))
    return manifest


def _default_platform_digest(entries: list[Json], address: str) -> str:
    """Flux takes an index's first entry that is for linux/amd64, or for no platform."""
    for entry in entries:
        platform, digest = map_at(entry, "platform"), text_at(entry, "digest")
        is_default = (platform.get("os"), platform.get("architecture")) == ("linux", "amd64")
        if (is_default or not platform) and DIGEST.fullmatch(digest):
            return digest
    cause = f"the image index of {address} has no entry for linux/amd64"
    raise Failure("content-invalid", cause, "Pin the digest of one of its entries.")
