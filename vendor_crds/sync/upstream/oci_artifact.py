"""What an `oci://` address holds: a chart, or the files of `flux push artifact`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from vendor_crds import semver
from vendor_crds.downloads.downloader import Downloads
from vendor_crds.downloads.refs import OciRef, Package
from vendor_crds.fetch.layers import CHART_LAYERS
from vendor_crds.fetch.unpack import Budget, unpack
from vendor_crds.files.kustomizations import NAMES
from vendor_crds.findings import Failure
from vendor_crds.kube.objects import Origin
from vendor_crds.sources.request import Download, Request
from vendor_crds.sync.upstream import archive, chart


def fetch(request: Request, downloads: Downloads) -> Download:
    package = _pull(request, downloads)
    resolved, budget = chart.as_locked(package), Budget()
    layer = unpack(package.content, budget)
    if package.media_type in CHART_LAYERS:
        return chart.read(layer, budget, resolved, request, downloads)
    files = layer.regular_files()
    if files.keys() & NAMES and not request.options.has("path"):
        return _build(files, resolved, request, downloads)
    if "Chart.yaml" in files and not request.options.has("path"):
        return chart.read(layer, budget, resolved, request, downloads)
    return archive.read(layer, budget, resolved, request, downloads)


def _pull(request: Request, downloads: Downloads) -> Package:
    address = request.address
    url, version = f"oci://{address.location}/{address.member}", address.version or ""
    ref = OciRef(digest=address.digest or request.locked_at, tag=version)
    try:
        return downloads.oci_package(url, ref, request.layer, insecure=request.allow_http)
    except Failure as failure:
        may_be_range = request.follows_release and not ref.digest and semver.is_exact(version)
        if failure.finding.rule != "version-unknown" or not may_be_range:
            raise
    # An OCIRepository's `semver: 1.2.3` also selects the tags `v1.2.3` and `1.2.3_build`.
    ref = OciRef(semver=version)
    return downloads.oci_package(url, ref, request.layer, insecure=request.allow_http)


def _build(
    files: Mapping[str, bytes], resolved: Mapping[str, str], request: Request, downloads: Downloads
) -> Download:
    # Charts, which most `oci://` sources are, need none of the builder.
    from vendor_crds.downloads.trees import UnpackedTree
    from vendor_crds.kustomize.references import Place
    from vendor_crds.sync.upstream import kustomized

    place = Place(UnpackedTree(files).artifact(request.address.text), "", Origin())
    return kustomized.build(place, Path("/"), resolved, downloads)
