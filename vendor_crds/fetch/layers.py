"""Which layer of an OCI manifest holds what was asked for."""

from __future__ import annotations

from typing import Literal, NamedTuple

from vendor_crds.findings import Failure, some

CHART_LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
CHART_LAYERS = (CHART_LAYER, "application/tar+gzip")
_FLUX_LAYER = "application/vnd.cncf.flux.content.v1.tar+gzip"
_PROVENANCE_LAYER = "application/vnd.cncf.helm.chart.provenance.v1.prov"


class Layer(NamedTuple):
    media_type: str
    digest: str


class LayerChoice(NamedTuple):
    # What names the artifact: a Flux object of that kind, or a source's `oci://` address.
    named_by: Literal["OCIRepository", "HelmRepository", "address"]
    # An OCIRepository's `layerSelector.mediaType`.
    media_type: str = ""

    def pick(self, layers: list[Layer], address: str) -> Layer:
        if self.named_by == "OCIRepository":
            return _selected(layers, self.media_type, address)
        if self.named_by == "HelmRepository":
            return _chart(layers, address)
        return _chart_or_manifests(layers, address)


def _selected(layers: list[Layer], media_type: str, address: str) -> Layer:
    """Flux takes the first layer of the selected type. With no selector, any type will do."""
    selected = [layer for layer in layers if media_type in ("", layer.media_type)]
    if not selected:
        present = some(sorted({layer.media_type for layer in layers}))
        cause = f"{address} has no layer of the type {media_type}"
        raise Failure("content-invalid", cause, f"Correct layerSelector. It has: {present}.")
    if selected[0].media_type == _PROVENANCE_LAYER:
        cause = f"Flux takes the provenance file of {address}, and cannot unpack it"
        remedy = f"Set the OCIRepository's layerSelector.mediaType to {CHART_LAYER}"
        raise Failure("content-invalid", cause, remedy)
    return selected[0]


def _chart(layers: list[Layer], address: str) -> Layer:
    for layer in layers:
        if layer.media_type in CHART_LAYERS:
            return layer
    cause = f"{address} is no Helm chart"
    raise Failure("content-invalid", cause, "Check the name, or use it as an oci:// source.")


def _chart_or_manifests(layers: list[Layer], address: str) -> Layer:
    for layer in layers:
        if layer.media_type in (*CHART_LAYERS, _FLUX_LAYER):
            return layer
    # Other tools, and early versions of Flux, push an archive under a container image's type.
    if len(layers) == 1 and layers[0].media_type.endswith("gzip"):
        return layers[0]
    cause = f"{address} is no Helm chart and no Flux artifact"
    remedy = "Give the chart's or the manifests' address; this may be the container image's."
    raise Failure("content-invalid", cause, remedy)
