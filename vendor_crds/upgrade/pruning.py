"""Which objects of the base the change gets deleted, and by whom."""

from __future__ import annotations

from vendor_crds.kube.objects import Key
from vendor_crds.model import deletion
from vendor_crds.model.resources import Owner, OwnerId, Resource
from vendor_crds.upgrade import helm_deletion
from vendor_crds.upgrade.change import ClusterChange


class Pruning:
    """Only what was live at the base protects, since Flux may meet the change in any order."""

    def __init__(self, change: ClusterChange) -> None:
        self._before, self._after = change.before, change.after
        self._deleted_owners: dict[OwnerId, bool] = {}

    def leaves(self, resource: Resource) -> bool:
        """Does its owner's build lack it after the change?"""
        return not self._own_copies(resource)

    def _own_copies(self, resource: Resource) -> list[Resource]:
        copies = self._after.by_id.get(resource.id, ())
        return [copy for copy in copies if copy.owner.id == resource.owner.id]

    def deletion_of(self, resource: Resource) -> str:
        """How it comes to be deleted. Empty if it stays."""
        owner = resource.owner
        is_cascading = self._is_deleted(owner) and deletion.cascades(owner)
        if is_cascading and not deletion.is_spared(resource, by_cascade=True):
            return f"{owner.label} is deleted, and deletes it"
        successor = self._after.owner_by_id.get(owner.id)
        if owner.release:
            live, copies = self._before.by_id[resource.id], self._own_copies(resource)
            return helm_deletion.deletion_of(resource, successor, live, copies) if successor else ""
        if deletion.is_spared(resource):
            return ""
        interim = self._after.interim.get(owner.id)
        if interim is not None and resource.key not in interim and deletion.prunes(owner):
            if successor and successor is not owner and not self.leaves(resource):
                return f"{owner.label} may meet this change before its new spec, and prune it"
            return f"{owner.label} prunes it"
        if not self.leaves(resource):
            return ""
        if not owner.is_applied:
            return "whatever applies it may prune it" if deletion.prunes(owner) else ""
        if successor and (deletion.prunes(owner) or deletion.prunes(successor)):
            return f"{owner.label} prunes it"
        return ""

    def _is_deleted(self, owner: Owner) -> bool:
        if owner.id not in self._deleted_owners:
            # A root applies its own definition, so the question comes back to it.
            self._deleted_owners[owner.id] = False
            self._deleted_owners[owner.id] = any(map(self.deletion_of, self._holders_of(owner)))
        return self._deleted_owners[owner.id]

    def _holders_of(self, owner: Owner) -> list[Resource]:
        """The objects that it cannot outlive: its definition, and the Namespace of that."""
        definition = owner.definition
        if definition is None or self._is_taken_over(owner):
            return []
        namespace = (definition.owner.destination, Key("", "Namespace", "", definition.namespace))
        by_id = self._before.by_id
        return [*by_id.get(definition.id, ()), *by_id.get(namespace, ())]

    def _is_taken_over(self, owner: Owner) -> bool:
        """Flux Operator adopts a bootstrapped root, whose files can then go."""
        successor = self._after.owner_by_id.get(owner.id)
        return bool(
            successor and successor.definition and successor.definition.owner.kind == "FluxInstance"
        )
