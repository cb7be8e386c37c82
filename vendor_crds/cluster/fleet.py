"""The `fleet` setting: the clusters are those of another repository, and this is their source."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from vendor_crds.artifacts.checkout import Checkout
from vendor_crds.artifacts.remotes import repository_name
from vendor_crds.cluster import unapplied
from vendor_crds.cluster.discovery import applied_files, find_clusters
from vendor_crds.cluster.reconciler import Reconciler
from vendor_crds.cluster.written import Written
from vendor_crds.controllers.possible_files import possible_files
from vendor_crds.controllers.recorder import Fleet, Output, Workshop
from vendor_crds.downloads.downloader import Downloads
from vendor_crds.files.kustomizations import MANIFEST_ENDINGS, NAMES
from vendor_crds.findings import Failure, some
from vendor_crds.kube.objects import Origin
from vendor_crds.kube.values import text_at
from vendor_crds.kube.yamlio import Document
from vendor_crds.model.gaps import Gap, Reads
from vendor_crds.model.resources import Owner, Resource
from vendor_crds.parallel import parallel_map
from vendor_crds.settings import SETTINGS_NAME, ClusterSettings, Settings, read_settings

_TOP = Path("/fleet")


class Clusters(NamedTuple):
    reconcilers: dict[str, Reconciler]
    # With the versions and stand-ins that the fleet's own settings give.
    settings: Settings
    # The fleet's bootstrap CRDs, or the gap that it is.
    lent: Sequence[Output] = ()


def clusters_of(workshop: Workshop, settings: Settings) -> Clusters:
    """If the fleet is of no use, this repository's own clusters stand in, beside a gap."""
    if not settings.fleet:
        return Clusters(find_clusters(workshop, settings), settings)
    anchor = _anchor(workshop.checkout, settings)
    try:
        clusters = _of_fleet(workshop._replace(fleet=_fetch(workshop, settings, anchor)), settings)
        _require_a_reader(clusters, workshop.checkout)
    except Failure as failure:
        owner, problem = Owner("Outside", "fleet"), failure.finding
        reads = possible_files(workshop.checkout, "") | Reads(objects={"fleet": settings.fleet})
        gap = Gap(owner, problem.cause, "unavailable", problem.remedy, anchor, reads)
        return Clusters(find_clusters(workshop, settings), settings, [Output(owner, gaps=[gap])])
    return clusters


def _anchor(checkout: Checkout, settings: Settings) -> Origin:
    lines = (checkout.read(settings.file) or b"").splitlines()
    line = next(
        (number for number, text in enumerate(lines, 1) if text.strip().startswith(b"fleet")), 1
    )
    url, _, ref = settings.fleet.partition("?ref=")
    dependency = repository_name(url).partition("/")[2]
    return Origin(settings.file, Document(b"", line), dependency=dependency, version=ref or None)


def _fetch(workshop: Workshop, settings: Settings, anchor: Origin) -> Fleet:
    url, _, ref = settings.fleet.partition("?ref=")
    whole = workshop.tools.downloads.git_revision(url, ref or "HEAD", floating=True)
    whole.preload(name for name in whole.names if name.endswith((*MANIFEST_ENDINGS, *NAMES)))
    checkout = Checkout(_TOP, dict.fromkeys(whole.names), whole.read, address=url)
    return Fleet(whole, checkout, anchor)


def _of_fleet(workshop: Workshop, settings: Settings) -> Clusters:
    fleet, tools = workshop.fleet, workshop.tools
    assert fleet
    settings, theirs = _merged(settings, read_settings(fleet.checkout, _TOP))
    # Its roots are found as if it were the checkout, which takes nothing from other repositories.
    offline = tools._replace(downloads=Downloads(tools.network, None, offline=True))
    inside = Workshop(offline, fleet.checkout.without(theirs.exclusion()))
    found = find_clusters(inside, theirs)
    if any(one.root.is_stand_in for one in found.values()):
        remedy = f"Check the address, or give a cluster's `path` in {SETTINGS_NAME}."
        raise Failure("not-built", "no cluster was found in that repository", remedy)
    written = [_downloaded(one, fleet) for one in Written(inside).objects]

    def reconcile(name: str) -> Reconciler:
        root, seeds = found[name].root, found[name].seeds
        root = replace(root, definition=root.definition and _downloaded(root.definition, fleet))
        outside = () if root.definition else written
        return Reconciler(
            root, workshop, settings.cluster(name), outside, list(_lent(seeds, fleet))
        )

    reconcilers = dict(
        zip(found, parallel_map(reconcile, list(found), tools.network.jobs), strict=True)
    )
    bootstrap = list(
        unapplied.bootstrap(inside._replace(tools=tools), applied_files(found.values()))
    )
    known = {
        name: table
        for name, table in settings.clusters.items()
        if name in found or name not in theirs.clusters
    }
    return Clusters(reconcilers, settings._replace(clusters=known), list(_lent(bootstrap, fleet)))


def _merged(ours: Settings, theirs: Settings) -> tuple[Settings, Settings]:
    """Our settings, and those to search the fleet with. Its consent does not cover our changes."""
    clusters = dict(ours.clusters)
    for name, other in theirs.clusters.items():
        own = ours.clusters.get(name, ClusterSettings())
        clusters[name] = own._replace(
            path=other.path if own.path is None else own.path,
            kube_version=own.kube_version or other.kube_version,
            flux_version=own.flux_version or other.flux_version,
            substitute={**other.substitute, **own.substitute},
        )
    return ours._replace(clusters=clusters), theirs._replace(clusters=clusters)


def _require_a_reader(clusters: Clusters, checkout: Checkout) -> None:
    """Otherwise every file here would pass as one that no cluster applies."""
    outputs = [output for one in clusters.reconcilers.values() for output in one.outputs]
    if any(output.reads.files or any(gap.reads.files for gap in output.gaps) for output in outputs):
        return
    # Charts are rendered later, so for them it is enough that a source names this repository.
    urls = (
        text_at(one.body, "spec", "url")
        for output in outputs
        for one in output.resources
        if one.kind == "GitRepository"
    )
    if checkout.remotes.isdisjoint(map(repository_name, urls)):
        remotes = some(sorted(checkout.remotes)) or "it has none"
        cause = (
            f"no source in the fleet has the address of one of this checkout's remotes ({remotes})"
        )
        remedy = (
            "Run `git remote add NAME URL`, with the address of this repository's GitRepository."
        )
        raise Failure("not-built", cause, remedy)


def _lent(outputs: Sequence[Output], fleet: Fleet) -> Iterator[Output]:
    for output in outputs:
        gaps = [replace(gap, origin=fleet.anchor, reads=Reads()) for gap in output.gaps]
        yield Output(output.owner, [_downloaded(one, fleet) for one in output.resources], gaps)


def _downloaded(resource: Resource, fleet: Fleet) -> Resource:
    """The user cannot edit it here, so its place is the setting."""
    origin = resource.origin
    if origin.file is None:
        return resource
    name = fleet.checkout.name_of(origin.file)
    inside = origin.inside or f"{name} of {fleet.artifact.files[name].address}"
    return replace(resource, origin=fleet.anchor._replace(inside=inside))
