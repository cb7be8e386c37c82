"""One cluster before and after: which cluster became which, and what it will really hold."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from vendor_crds.judging.catalog import Catalog
from vendor_crds.judging.reporting import Decisions
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.gaps import Gap
from vendor_crds.model.resources import OwnerId, Resource
from vendor_crds.model.revision import Revision


class ClusterChange:
    def __init__(self, base: Revision, head: Revision, before: Cluster, built: Cluster) -> None:
        self.base, self.head = base, head
        self.before = before
        # The head as it was built. `after` also has what stays because a build did not succeed.
        self.built = built
        self.decisions = Decisions(head, built.name)

    @cached_property
    def new_gaps(self) -> list[Gap]:
        """Those that the change makes, or whose inputs it alters."""
        return _not_among(self.built.gaps, self.before.gaps)

    @cached_property
    def closed_gaps(self) -> list[Gap]:
        """Those of the base, where the head has none or has no such owner."""
        still_open = {gap.owner.id for gap in self.new_gaps}
        gone = _not_among(self.before.gaps, self.built.gaps)
        return [gap for gap in gone if gap.owner.id not in still_open]

    @cached_property
    def newly_failed(self) -> list[Gap]:
        """A build that was not known to work at the base is not the change's to answer for."""
        doubtful = {gap.owner.id for gap in self.before.gaps if gap.kind != "partial"}
        return [
            gap
            for gap in self.new_gaps
            if gap.kind == "failed" and gap.owner.id not in doubtful
            if gap.owner.is_applied or gap.owner.id in self.before.owner_by_id
        ]

    @cached_property
    def after(self) -> Cluster:
        """A failed build applies and deletes nothing. What is out of reach is no removal."""
        failed = {gap.owner.id for gap in self.newly_failed}
        stalled = {gap.owner.id for gap in self.new_gaps if gap.kind in ("failed", "unavailable")}
        if not stalled:
            return self.built
        owners = [
            owner
            for owner in self.built.owners
            if failed.isdisjoint(ancestor.id for ancestor in list(owner.lineage())[1:])
        ]
        sound = {owner.id for owner in owners} - stalled
        applying = {owner.id for owner in owners} - failed
        resources = [found for found in self.built.resources if found.owner.id in applying]
        present = {(found.owner.id, found.key) for found in resources}
        waiting = {
            owner.id: owner
            for owner in self.before.owners
            if owner.id not in sound
            if not stalled.isdisjoint(ancestor.id for ancestor in owner.lineage())
        }
        resources += (
            found
            for found in self.before.resources
            if found.owner.id in waiting and (found.owner.id, found.key) not in present
        )
        owners += (owner for owner in waiting.values() if owner.id not in applying | failed)
        lent = {(copy.owner.id, copy.key) for copy in self.built.bootstrap}
        kept = (
            copy
            for copy in self.before.bootstrap
            if copy.owner.id in stalled and (copy.owner.id, copy.key) not in lent
        )
        return replace(
            self.built,
            resources=tuple(resources),
            owners=tuple(owners),
            bootstrap=(*self.built.bootstrap, *kept),
        )

    @cached_property
    def old_crds(self) -> Catalog:
        return Catalog(self.before, self.base.declarations)

    @cached_property
    def new_crds(self) -> Catalog:
        return Catalog(self.after, self.head.declarations)

    def earlier(self, resource: Resource) -> Resource | None:
        """The same object at the base, which is what the cluster holds."""
        return counterpart(resource, self.before.by_id.get(resource.id, ()))


def counterpart(resource: Resource, candidates: Sequence[Resource]) -> Resource | None:
    """The one of the same owner, or else of the same file, or else the first."""

    def distance(other: Resource) -> tuple[bool, bool]:
        return other.owner.id != resource.owner.id, other.file != resource.file

    return min(candidates, key=distance, default=None)


def _not_among(gaps: Sequence[Gap], others: Sequence[Gap]) -> list[Gap]:
    inputs: Mapping[OwnerId, set[str]] = defaultdict(set)
    for other in others:
        inputs[other.owner.id].add(other.inputs)
    return [gap for gap in gaps if gap.inputs not in inputs[gap.owner.id]]


def cluster_changes(base: Revision, head: Revision) -> tuple[list[ClusterChange], list[Cluster]]:
    """And the clusters that the head no longer has."""
    pairs = dict(_paired(list(base.clusters), list(head.clusters)))
    changes = [
        ClusterChange(base, head, pairs.get(after) or Cluster(after.name), after)
        for after in head.clusters
    ]
    return changes, [cluster for cluster in base.clusters if cluster not in pairs.values()]


def _paired(befores: list[Cluster], afters: list[Cluster]) -> Iterator[tuple[Cluster, Cluster]]:
    for after in list(afters):
        matching = [before for before in befores if before.path == after.path]
        matching += (before for before in befores if before.name == after.name)
        if matching:
            befores.remove(matching[0])
            afters.remove(after)
            yield after, matching[0]
    if len(befores) == 1 and not befores[0].has_root:
        yield from ((after, befores[0]) for after in afters)
    elif len(befores) == len(afters) == 1 and afters[0].has_root:
        yield afters[0], befores[0]  # The cluster's folder is renamed.
