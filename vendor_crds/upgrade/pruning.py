"""Which objects of the base the change gets deleted, and by whom."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from vendor_crds.kube.values import merged
from vendor_crds.model import deletion
from vendor_crds.model.deletion import Deleted, Fate, Stays, Unknown
from vendor_crds.model.resources import Owner, OwnerId, Resource
from vendor_crds.upgrade import helm_deletion
from vendor_crds.upgrade.identity import Identities

_NO_MARKS = {"metadata": {"annotations": None, "labels": None}}


class Pruning:
    """The fate of each object of the base.

    Only protection that is live already counts, since Flux may meet a change in any order.
    `doomed` are objects that are deleted for another reason, and may take others along.
    `unmarked` are objects whose marks are taken not to be live.
    """

    def __init__(
        self,
        identities: Identities,
        doomed: Mapping[Resource, Deleted] = {},
        unmarked: Collection[Resource] = (),
    ) -> None:
        self._identities, self._doomed, self._unmarked = identities, doomed, unmarked
        self._before, self._after = identities.before, identities.after
        self._deleted_owners: dict[OwnerId, bool] = {}

    def leaves(self, resource: Resource) -> bool:
        """Whether its owner's build lacks it after the change."""
        return not self._own_copies(resource)

    def _own_copies(self, resource: Resource) -> list[Resource]:
        """An owner keeps its inventory when it is given another kubeconfig."""
        successor = self._after.owner_by_id.get(resource.owner.id, resource.owner)
        copies = self._identities.at_head(resource, successor.destination)
        return [copy for copy in copies if copy.owner.id == resource.owner.id]

    def fate_of(self, resource: Resource) -> Fate:
        fate = self._own_fate(resource)
        if isinstance(fate, Deleted):
            return fate
        for namespace in self._identities.namespaces_of(resource):
            if isinstance(self._own_fate(namespace), Deleted):
                remedy = "No mark on it prevents that. Keep the Namespace, or move the data first."
                return Deleted(f"it goes with {namespace.label}", remedy)
        return fate

    def _own_fate(self, resource: Resource) -> Fate:
        owner = resource.owner
        if resource in self._doomed:
            return self._doomed[resource]
        interim = self._identities.in_between(resource)
        early = next((why for copy, why in interim if copy is None), "")
        # A part of the change may take the mark off, and the rest then delete the object.
        loses_mark = any(copy and not deletion.is_spared(copy) for copy, _ in interim)
        if resource in self._unmarked or (loses_mark and not resource.update_opt_out):
            resource = replace(resource, body=merged(resource.body, _NO_MARKS))
        if self.is_cascading(owner) and not deletion.is_spared(resource, by_cascade=True):
            return Deleted(f"{owner.label} is deleted, and deletes it")
        successor = self._after.owner_by_id.get(owner.id)
        if owner.release:
            live, copies = self._identities.at_base(resource), self._own_copies(resource)
            return (
                helm_deletion.fate_of(resource, successor, live, copies, early)
                if successor
                else Stays()
            )
        is_pruned_early = bool(early) and deletion.prunes(owner)
        if not (is_pruned_early or self.leaves(resource)) or deletion.is_spared(resource):
            return Stays()
        if is_pruned_early and successor and successor is not owner and not self.leaves(resource):
            return Deleted(early)
        if not owner.is_applied:
            return (
                Unknown("whatever applies it may prune it") if deletion.prunes(owner) else Stays()
            )
        if is_pruned_early or (successor and any(map(deletion.prunes, (owner, successor)))):
            return Deleted(f"{owner.label} prunes it")
        return Stays()

    def is_cascading(self, owner: Owner) -> bool:
        """Whether the owner is deleted, and takes its objects along."""
        return self._is_deleted(owner) and deletion.cascades(owner)

    def _is_deleted(self, owner: Owner) -> bool:
        if owner.id not in self._deleted_owners:
            # A root applies its own definition, so the question comes back to it.
            self._deleted_owners[owner.id] = False
            fates = map(self._own_fate, self._holders_of(owner))
            self._deleted_owners[owner.id] = any(fate != Stays() for fate in fates)
        return self._deleted_owners[owner.id]

    def _holders_of(self, owner: Owner) -> list[Resource]:
        """The objects that it cannot outlive: its definition, and the Namespace of that."""
        definition = owner.definition
        if definition is None or self._is_taken_over(owner):
            return []
        identities = self._identities
        return [*identities.at_base(definition), *identities.namespaces_of(definition)]

    def _is_taken_over(self, owner: Owner) -> bool:
        """Flux Operator adopts a bootstrapped root, whose files can then go."""
        successor = self._after.owner_by_id.get(owner.id)
        return bool(
            successor and successor.definition and successor.definition.owner.kind == "FluxInstance"
        )
