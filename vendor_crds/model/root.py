"""Where a cluster starts."""

from __future__ import annotations

from dataclasses import dataclass

from vendor_crds.kube.objects import KubeObject, Origin
from vendor_crds.kube.values import JsonObject, map_at, text_at
from vendor_crds.model.resources import FLUX_KUSTOMIZATION, Owner, Resource

# A source's kind, namespace and name.
SourceName = tuple[str, str, str]
FLUX_SYSTEM = "flux-system"


@dataclass(frozen=True, eq=False)
class Root:
    # The folder that tells it from other roots.
    path: str
    # The Flux Kustomization that applies `path`.
    definition: Resource | None = None
    # Without one: the kustomizations and the files that hold the cluster's first objects.
    folders: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    # What stands for this repository: sources by name, and addresses.
    sources: frozenset[SourceName] = frozenset()
    addresses: frozenset[str] = frozenset()
    name: str = ""
    # No cluster was found, and the repository's files stand in for one.
    is_stand_in: bool = False
    # The spec of the FluxInstance that names it, as it is written.
    instance: JsonObject | None = None

    def names_source(self, kind: str, namespace: str, name: str) -> bool:
        """Kustomize often sets the namespace, so one that is not written matches any."""
        return not name or any(
            (kind, name) == (own_kind, own_name) and (namespace == own or not namespace or not own)
            for own_kind, own, own_name in self.sources
        )


def source_of(definition: KubeObject) -> SourceName:
    reference = map_at(definition.body, "spec", "sourceRef")
    namespace = text_at(reference, "namespace") or definition.namespace
    return text_at(reference, "kind"), namespace, text_at(reference, "name")


def sync_definition(folder: str, source: SourceName, origin: Origin, owner: Owner) -> Resource:
    """The Flux Kustomization of a root that git does not spell out."""
    kind, namespace, name = source
    spec = {
        "interval": "10m",
        "path": folder,
        "prune": True,
        "sourceRef": {"kind": kind, "name": name},
    }
    body: JsonObject = {
        "apiVersion": f"{FLUX_KUSTOMIZATION[0]}/v1",
        "kind": "Kustomization",
        "metadata": {"name": name, "namespace": namespace},
        "spec": spec,
    }
    return Resource(body, origin, owner)
