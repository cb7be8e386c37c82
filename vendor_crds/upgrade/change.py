"""One cluster before and after: which cluster became which, and what it will really hold."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from vendor_crds.judging import waiting
from vendor_crds.judging.catalog import Catalog, yields_to_others
from vendor_crds.model.cluster import Cluster, counterpart, paired
from vendor_crds.model.deletion import Fate, Stays
from vendor_crds.model.gaps import Gap
from vendor_crds.model.order import Order
from vendor_crds.model.release import Phase, reinstall_reason
from vendor_crds.model.resources import Owner, OwnerId, Resource, ResourceId
from vendor_crds.model.revision import Revision
from vendor_crds.upgrade.crd_update import CrdUpdate
from vendor_crds.upgrade.identity import Identities
from vendor_crds.upgrade.pruning import Pruning


class Departure(NamedTuple):
    """An object of the base that leaves its owner's build, or is deleted although it does not."""

    resource: Resource
    fate: Fate


class ClusterChange:
    def __init__(self, base: Revision, head: Revision, before: Cluster, built: Cluster) -> None:
        self.base, self.head = base, head
        self.before = before
        # The head as it was built. `after` also has what stays because a build did not succeed.
        self.built = built
        self._updates: dict[tuple[Resource | None, Resource], CrdUpdate] = {}

    @cached_property
    def untouched(self) -> set[Resource]:
        """The objects that need no look: their owner was not built again, and their judges stay.

        Both revisions hold the very same objects for such an owner.
        """
        before, after = self.before, self.after
        if not (
            (before.crds, before.bootstrap, before.flux)
            == (after.crds, after.bootstrap, after.flux)
            and self.base.settings == self.head.settings
            and self.base.declarations.manifests == self.head.declarations.manifests
        ):
            return set()
        owners = set(before.owner_by_id.values()).intersection(after.owner_by_id.values())
        owners = {owner for owner in owners if not after.interim.get(owner.id)}
        return {one for one in set(before.resources) & set(after.resources) if one.owner in owners}

    @property
    def is_idle(self) -> bool:
        """Whether the change does nothing to this cluster."""
        before, after = self.before, self.after
        return (
            bool(self.untouched)
            and self.untouched.issuperset((*before.resources, *after.resources))
            and [one.release for one in before.owners] == [one.release for one in after.owners]
            and not (self.new_gaps or self.closed_gaps)
        )

    @cached_property
    def _earlier_gaps(self) -> Mapping[tuple[OwnerId, str], list[Gap]]:
        grouped = defaultdict(list)
        for gap in self.before.gaps:
            grouped[gap.owner.id, gap.part].append(gap)
        return grouped

    def earlier_gaps(self, gap: Gap) -> Sequence[Gap]:
        """The base's gaps for the same part of the same owner."""
        return self._earlier_gaps.get((gap.owner.id, gap.part), ())

    @cached_property
    def missing_before(self) -> set[ResourceId]:
        """What owners of the base wait for, although no build holds it."""
        return {wait.target for wait in waiting.missing(self.before)}

    @cached_property
    def new_gaps(self) -> list[Gap]:
        """The gaps that the change makes, or that read or may read something that it alters."""
        return [
            gap
            for gap in self.built.gaps
            if not any(
                (earlier.kind, earlier.reads) == (gap.kind, gap.reads)
                for earlier in self.earlier_gaps(gap)
            )
            or self.unclaimed_changes(gap)
        ]

    def unclaimed_changes(self, gap: Gap) -> list[str]:
        """The files and sources that change, and that nothing reads unless this gap does."""
        names = (
            name
            for earlier in self.earlier_gaps(gap)
            if earlier.unclaimed != gap.unclaimed
            for name in gap.unclaimed.differences(earlier.unclaimed)
        )
        sides = (self.base, self.head)
        return [name for name in names if not any(name in side.claimed() for side in sides)]

    @cached_property
    def closed_gaps(self) -> list[Gap]:
        """The base's gaps that the head does not have, unless a new one has taken their place."""
        parts = {(gap.owner.id, gap.part) for gap in self.built.gaps}
        replaced = {gap.owner.id for gap in self.new_gaps if not gap.is_partial}
        return [
            gap
            for gap in self.before.gaps
            if (gap.owner.id, gap.part) not in parts and gap.owner.id not in replaced
        ]

    def _hides_objects(self, gap: Gap) -> bool:
        """Whether objects of the base may be missing at the head only because of this gap."""
        if gap.kind == "partial":
            return False
        # A part that is missing on both sides takes nothing out of the comparison.
        return not (gap.part and self.earlier_gaps(gap))

    @cached_property
    def newly_failed(self) -> list[Gap]:
        """The builds that the change breaks: those that were known to work at the base."""
        doubtful = {gap.owner.id for gap in self.before.gaps if not gap.is_partial}
        return [
            gap
            for gap in self.new_gaps
            if gap.kind == "failed" and gap.owner.id not in doubtful
            if gap.owner.is_applied or gap.owner.id in self.before.owner_by_id
        ]

    @cached_property
    def after(self) -> Cluster:
        """What the cluster holds after the change.

        A failed build applies and deletes nothing, and what is out of reach is no removal.
        """
        failed = {gap.owner.id for gap in self.newly_failed}
        stalled = {gap.owner.id for gap in self.new_gaps if self._hides_objects(gap)}
        if not stalled:
            return self.built
        owners = [
            owner
            for owner in self.built.owners
            if failed.isdisjoint(ancestor.id for ancestor in list(owner.lineage())[1:])
        ]
        sound = {owner.id for owner in owners} - stalled
        applying = {owner.id for owner in owners} - failed
        resources = [one for one in self.built.resources if one.owner.id in applying]
        present = {(one.owner.id, one.key) for one in resources}
        waiting = {
            owner.id: owner
            for owner in self.before.owners
            if owner.id not in sound
            if not stalled.isdisjoint(ancestor.id for ancestor in owner.lineage())
        }
        resources += (
            one
            for one in self.before.resources
            if one.owner.id in waiting and (one.owner.id, one.key) not in present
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

    @cached_property
    def kube_versions(self) -> tuple[str, str]:
        """Before and after. Empty where git does not name it."""
        old, new = (one.settings.cluster(self.built.name) for one in (self.base, self.head))
        return old.kube_version, new.kube_version

    def phase_of(self, owner: Owner) -> Phase:
        """What the change is to a release of the head."""
        before = self.before.owner_by_id.get(owner.id)
        if before and before.release and owner.release:
            return "install" if reinstall_reason(before.release, owner.release) else "upgrade"
        return "install"

    def upgrades(self, owner: Owner) -> bool:
        """Whether helm-controller runs an upgrade of this release."""
        before = self.before.owner_by_id.get(owner.id)
        old, new = before and before.release, owner.release
        return bool(old and new and old.inputs != new.inputs and self.phase_of(owner) == "upgrade")

    def earlier(self, resource: Resource) -> Resource | None:
        """The same object at the base, which is what the cluster holds."""
        return counterpart(resource, self.before.by_id.get(resource.id, ()))

    @cached_property
    def crd_updates(self) -> list[CrdUpdate]:
        """The CRDs that are new or changed."""
        before, after = self.before, self.after
        lent = defaultdict(list)
        for copy in before.bootstrap:
            lent[copy.name].append(copy)
        updates = []
        for new in (*after.crds, *after.bootstrap):
            if new.owner.kind == "Bootstrap" and new.id in after.by_id:
                continue  # The cluster has its own.
            if yields_to_others(new) and not all(map(yields_to_others, after.by_id[new.id])):
                continue  # Another owner keeps the CRD as it wants it.
            old = counterpart(new, before.by_id.get(new.id) or lent[new.name])
            updates.append(self.update(old, new))
        return [update for update in updates if update.is_change]

    def updates_for(self, resource: Resource, earlier: Resource | None) -> list[CrdUpdate]:
        """An object's CRDs, before and after. A CRD that leaves git still judges it as it was."""
        old = self.old_crds.copies_for(earlier or resource)
        serving = self.new_crds.serving(resource) or self.old_crds.serving(resource)
        return [self.update(counterpart(new, old), new) for new in serving]

    def update(self, old: Resource | None, new: Resource) -> CrdUpdate:
        if (old, new) not in self._updates:
            self._updates[old, new] = CrdUpdate(old, new)
        return self._updates[old, new]

    @cached_property
    def order(self) -> Order:
        return Order(self.after)

    @cached_property
    def identities(self) -> Identities:
        return Identities(self.before, self.after)

    @cached_property
    def pruning(self) -> Pruning:
        return Pruning(self.identities)

    @cached_property
    def departures(self) -> list[Departure]:
        objects = (*self.before.resources, *self.before.bootstrap)
        # An untouched object can only go with its owner or its Namespace, which then departs too.
        if any(self._departures(one for one in objects if one not in self.untouched)):
            return list(self._departures(objects))
        return []

    def _departures(self, objects: Iterable[Resource]) -> Iterator[Departure]:
        fates = (Departure(resource, self.pruning.fate_of(resource)) for resource in objects)
        return (one for one in fates if one.fate != Stays() or self.pruning.leaves(one.resource))


def cluster_changes(base: Revision, head: Revision) -> tuple[list[ClusterChange], list[Cluster]]:
    """Each cluster of the head with its earlier self, and the clusters that only the base has."""
    pairs = dict(paired(list(base.clusters), list(head.clusters)))
    changes = [
        ClusterChange(base, head, pairs.get(after) or Cluster(after.name), after)
        for after in head.clusters
    ]
    return changes, [cluster for cluster in base.clusters if cluster not in pairs.values()]
