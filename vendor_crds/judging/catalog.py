"""Which copies of a CRD judge an object of one cluster."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from functools import cache

from vendor_crds.model.cluster import Cluster
from vendor_crds.model.resources import Resource
from vendor_crds.model.revision import Declarations


class Catalog:
    def __init__(self, cluster: Cluster, declarations: Declarations) -> None:
        self._declarations = declarations
        self.by_kind: dict[tuple[str, str], list[Resource]] = defaultdict(list)
        for copy in (*cluster.crds, *cluster.bootstrap):
            self.by_kind[copy.crd.group, copy.crd.kind].append(copy)
        self._by_letters = {_letters(*kind): kind for kind in self.by_kind}

    def serving(self, resource: Resource) -> list[Resource]:
        """Several, when equally good copies differ. The object then has to be valid under each."""
        distinct: list[Resource] = []
        for copy in self.copies_for(resource):
            if not any(other.crd.spec == copy.crd.spec for other in distinct):
                distinct.append(copy)
        return distinct

    def copies_for(self, resource: Resource) -> list[Resource]:
        copies = self.by_kind.get(resource.key[:2], ())
        ranked = [(rank, copy) for copy in copies if (rank := self._rank(copy, resource))]
        best = min((rank for rank, _ in ranked), default=None)
        return [copy for rank, copy in ranked if rank == best]

    def nearest_kind(self, group: str, kind: str) -> tuple[str, str]:
        """The kind that differs from this one at most in case, width or punctuation."""
        return self._by_letters.get(_letters(group, kind), (group, kind))

    def is_scoped(self, copy: Resource) -> bool:
        return bool(self._declarations.manifests_of(copy.origin))

    def _rank(self, copy: Resource, resource: Resource) -> tuple[int, bool] | None:
        """The lowest wins. None when this copy does not serve the object at all."""
        owner, scope = copy.owner, self._declarations.manifests_of(copy.origin)
        is_outside = bool(scope) and not resource.is_within(scope)
        if owner.is_applied:
            # A cluster has one CRD for all its objects, whatever `manifests=` says.
            if owner.destination == resource.owner.destination:
                return 2 if yields_to_others(copy) else 1, is_outside
            # Kubeconfigs of one name in two namespaces may be copies of each other.
            names = {one.destination.rpartition("/")[2] for one in (owner, resource.owner)}
            return (6, is_outside) if len(names) == 1 else None
        if is_outside:
            return None
        if owner.kind == "Path" and owner is resource.owner:
            return 0, False
        return {"Path": 3, "Loose": 4}.get(owner.kind, 5), not scope


def yields_to_others(copy: Resource) -> bool:
    """Whether this copy of a CRD may leave the one on the cluster as it is."""
    if release := copy.owner.release:
        if copy.placement == "hook":
            return not copy.runs_on("upgrade")
        return copy.placement == "crds" and release.updates_crds != "always"
    return bool(copy.update_opt_out)


@cache
def _letters(group: str, kind: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", group + kind).lower()))
