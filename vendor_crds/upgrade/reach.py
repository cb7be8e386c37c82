"""How far a change reaches. One that only edits workloads needs no other chart rendered."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Collection, Iterator

from vendor_crds.artifacts.sourceignore import IGNORE_FILE
from vendor_crds.cluster.discovery import applied_files
from vendor_crds.cluster.reconciler import Reconciler
from vendor_crds.cluster.revision import Builder
from vendor_crds.controllers.possible_files import may_be_built
from vendor_crds.kube.built_in import is_built_in
from vendor_crds.kube.values import dig, list_at, merged, text_at
from vendor_crds.model.flux import chart_source_of, is_part_of_flux
from vendor_crds.model.resources import OWNER_KINDS, Resource
from vendor_crds.model.root import Root
from vendor_crds.settings import SETTINGS_NAME
from vendor_crds.upgrade.flux_changes import cannot_be_refused
from vendor_crds.upgrade.references.generators import made_by
from vendor_crds.upgrade.references.providers import commands_of
from vendor_crds.upgrade.references.workloads import pod_spec, targets_of

_REMOTE_SOURCES = ("HelmRepository", "OCIRepository")


def reached_releases(
    base: Builder, head: Builder, changed: Collection[str]
) -> Callable[[Root, Resource], bool] | None:
    """A test of whether the change reaches a HelmRelease. None if it may concern any of them."""
    if not changed or SETTINGS_NAME in changed or not is_confined(base, head, changed):
        return None
    edited = {
        before.root.path: {new.key.name for _, new in _edits(before, after) or ()}
        for before, after in zip(base.clusters.values(), head.clusters.values(), strict=True)
    }

    def is_reached(root: Root, release: Resource) -> bool:
        spec, source = release.body.get("spec"), chart_source_of(release)
        names = (
            release.name,
            *(text_at(one, "name") for one in (source, *list_at(spec, "valuesFrom"))),
        )
        return text_at(source, "kind") not in _REMOTE_SOURCES or not edited[root.path].isdisjoint(
            names
        )

    for cluster in base.clusters.values() if _readable(head, changed) else ():
        others = (one for one in cluster.releases if not is_reached(cluster.root, one))
        if "named" in cluster.nestings(others):
            return None
    return is_reached


def _readable(head: Builder, changed: Collection[str]) -> set[str]:
    """Those of the files that a build could read, even a build that is not known yet."""
    checkout, applied = head.checkout, applied_files(head.clusters.values())
    sure = {name for name in changed if may_be_built(name) or name in applied}
    if not (others := set(changed) - sure):
        return sure
    charts = (name for name in checkout.manifests if name.endswith("Chart.yaml"))
    folders = tuple(name.removesuffix("Chart.yaml") for name in charts)
    unapplied = (name for name in checkout.kustomizations if name not in applied)
    listed = os.fsdecode(b"".join(checkout.read_name(name) or b"" for name in unapplied))
    return sure | {
        name
        for name in others
        if name.startswith(folders)
        or name.endswith(IGNORE_FILE)
        or posixpath.basename(name) in listed
    }


def is_confined(base: Builder, head: Builder, changed: Collection[str]) -> bool:
    """Whether no chart that is not rendered yet can have a part in the verdict."""
    if _root_paths(base) != _root_paths(head):
        return False
    for before, after in zip(base.clusters.values(), head.clusters.values(), strict=True):
        edits = _edits(before, after)
        if edits is None or not all(_concerns_nothing_else(*edit) for edit in edits):
            return False
        # A source that nothing in sight uses may serve a release that a chart renders.
        sources = {(new.kind, new.name) for _, new in edits if new.is_source}
        if sources and not sources <= after.sources_in_use():
            return False
        if before.may_need_other_charts(changed) or after.may_need_other_charts(changed):
            return False
    # Without a root, files join their cluster only after this has been asked.
    if any(one.root.is_stand_in for one in head.clusters.values()):
        return False
    return _readable(head, changed) <= applied_files(head.clusters.values())


def _root_paths(side: Builder) -> list[tuple[str, str]]:
    return [(name, one.root.path) for name, one in side.clusters.items()]


def _edits(before: Reconciler, after: Reconciler) -> list[tuple[Resource, Resource]] | None:
    """The objects that differ. None if one comes, goes or moves."""
    if len(before.outputs) != len(after.outputs):
        return None
    edits: list[tuple[Resource, Resource]] = []
    for old, new in zip(before.outputs, after.outputs, strict=True):
        if old.resources is new.resources:
            continue
        if old.owner.id != new.owner.id or [one.id for one in old.resources] != [
            one.id for one in new.resources
        ]:
            return None
        edits += (
            pair
            for pair in zip(old.resources, new.resources, strict=True)
            if pair[0].differs_from(pair[1])
        )
    return edits


def _concerns_nothing_else(old: Resource, new: Resource) -> bool:
    if new.holds_data or is_part_of_flux(new) or old.placement != new.placement:
        return False
    if new.is_flux:
        is_chart_or_source = (
            new.kind in _REMOTE_SOURCES or OWNER_KINDS.get(new.key[:2]) == "HelmRelease"
        )
        return is_chart_or_source and old.marks == new.marks and cannot_be_refused(new, old)
    if not is_built_in(new.group) or old.annotations != new.annotations:
        return False
    if pod_spec(new):
        return list(_dealings(old)) == list(_dealings(new))
    # A bump rewrites the labels of all that a chart renders.
    unlabelled = {"metadata": {"labels": None}}
    return merged(old.body, unlabelled) == merged(new.body, unlabelled)


def _dealings(workload: Resource) -> Iterator[object]:
    """What it needs from other objects, and what it may make for them."""
    yield from (*targets_of(workload), *made_by(workload), *commands_of(workload))
    yield dig(workload.body, "spec", "volumeClaimTemplates")
