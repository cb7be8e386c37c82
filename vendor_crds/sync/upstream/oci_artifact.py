"""What an `oci://` address holds: a chart, or the files of `flux push artifact`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from vendor_crds import semver
from vendor_crds.fetch import oci
from vendor_crds.fetch.network import Network
from vendor_crds.fetch.unpack import Budget, unpack
from vendor_crds.files.digest import sha256
from vendor_crds.files.kustomizations import NAMES
from vendor_crds.findings import Failure
from vendor_crds.kube.objects import Origin
from vendor_crds.sources.request import Download, Request
from vendor_crds.sync.upstream import archive, chart


def fetch(request: Request, network: Network) -> Download:
    request = _at_published_tag(request, network)
    package = _pull(request, network)
    if package.is_chart:
        return chart.fetch(request, network)
    resolved = {"sha256": sha256(package.content), "digest": package.manifest_digest}
    budget = Budget()
    layer = unpack(package.content, budget)
    # Flux leaves links out when it extracts a layer.
    files = {name: content for name, content in layer.members.items() if isinstance(content, bytes)}
    if files.keys() & NAMES and not request.options.has("path"):
        return _build(files, resolved, request, network)
    if "Chart.yaml" in files and not request.options.has("path"):
        return chart.read(layer, budget, resolved, request, network)
    return archive.read(layer, budget, resolved, request, network)


def _pull(request: Request, network: Network) -> oci.Package:
    locked = request.address._replace(digest=request.address.digest or request.locked_at or None)
    return oci.pull(locked, network, allow_http=request.allow_http)


def _at_published_tag(request: Request, network: Network) -> Request:
    """An OCIRepository's `semver: 1.2.3` also selects the tags `v1.2.3` and `1.2.3_build`."""
    address = request.address
    if not request.follows_release or address.digest or not semver.is_exact(address.version or ""):
        return request
    try:
        _pull(request, network)
    except Failure as failure:
        if failure.finding.rule != "version-unknown":
            raise
        if version := oci.matching_version(address, network, allow_http=request.allow_http):
            return request._replace(address=address._replace(version=version))
    return request


def _build(
    files: Mapping[str, bytes], resolved: Mapping[str, str], request: Request, network: Network
) -> Download:
    # Charts, which most `oci://` sources are, need none of the builder.
    from vendor_crds.downloads.trees import UnpackedTree
    from vendor_crds.kustomize.references import Place
    from vendor_crds.sync.upstream import kustomized

    place = Place(UnpackedTree(files).artifact(request.address.text), "", Origin())
    return kustomized.build(place, Path("/"), resolved, request, network)
