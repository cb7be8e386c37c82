"""Which manifests stand for the same live object, whatever namespace each of them writes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

from vendor_crds.helm.capabilities import NAMESPACED_KINDS
from vendor_crds.kube.built_in import is_built_in
from vendor_crds.kube.objects import Key
from vendor_crds.kube.values import dig, text_at
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.resources import NAMESPACE, GroupKind, OwnerId, Resource, ResourceId


class Identities:
    """A chart may leave out its own namespace, and Kustomize gives one to kinds that have none."""

    def __init__(self, before: Cluster, after: Cluster) -> None:
        self.before, self.after = before, after
        crds = (copy.crd for one in (after, before) for copy in (*one.bootstrap, *one.crds))
        self._scopes = {
            (crd.group, crd.kind): dig(crd.object.outline, "spec", "scope") for crd in crds
        }
        self._at_base, self._at_head = self._grouped(before), self._grouped(after)

    def _grouped(self, cluster: Cluster) -> Mapping[ResourceId, list[Resource]]:
        grouped = defaultdict(list)
        for resource in cluster.resources:
            grouped[self.of(resource)].append(resource)
        return grouped

    def _is_namespaced(self, key: Key) -> bool:
        if is_built_in(key.group):
            return key[:2] in NAMESPACED_KINDS
        return self._scopes.get(key[:2]) != "Cluster"

    def _without_stray_namespace(self, key: Key) -> Key:
        return key if self._is_namespaced(key) else key._replace(namespace="")

    def of(self, resource: Resource) -> ResourceId:
        owner, key = resource.owner, resource.key
        if not key.namespace:
            default = text_at(owner.spec, "destination", "namespace")
            key = key._replace(namespace=owner.release.namespace if owner.release else default)
        return owner.destination, self._without_stray_namespace(key)

    def at_base(self, resource: Resource) -> Sequence[Resource]:
        """Every owner's copy of it."""
        return self._at_base.get(self.of(resource), ())

    def at_head(self, resource: Resource, destination: str | None = None) -> Sequence[Resource]:
        own, key = self.of(resource)
        return self._at_head.get((own if destination is None else destination, key), ())

    def in_between(self, resource: Resource) -> list[tuple[Resource | None, str]]:
        """What each interim build of its owner makes of it, with how that build comes about."""
        builds = self._interim.get(resource.owner.id, ())
        return [(built.get(self.of(resource)[1]), why) for built, why in builds]

    @cached_property
    def _interim(self) -> Mapping[OwnerId, list[tuple[Mapping[Key, Resource], str]]]:
        return {
            owner: [
                ({self.of(one)[1]: one for one in built}, why)
                for built, why, _ in builds
                if built is not None
            ]
            for owner, builds in self.after.interim.items()
        }

    @cached_property
    def newcomers(self) -> Mapping[GroupKind, list[Resource]]:
        """The objects that only the head has."""
        grouped = defaultdict(list)
        for resource in self.after.resources:
            if not self.at_base(resource):
                grouped[resource.key[:2]].append(resource)
        return grouped

    def namespaces_of(self, resource: Resource) -> Sequence[Resource]:
        """The base's copies of the Namespace that holds it."""
        destination, key = self.of(resource)
        name = key.namespace
        return self._at_base.get((destination, Key(*NAMESPACE, "", name)), ()) if name else ()
