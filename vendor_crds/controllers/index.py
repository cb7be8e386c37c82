"""What owners look up in their cluster: objects by name, and the API versions of its CRDs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from vendor_crds.helm.capabilities import api_versions
from vendor_crds.kube.values import list_at, text_at
from vendor_crds.model.flux import Flux, is_part_of_flux
from vendor_crds.model.resources import FLUX_KUSTOMIZATION, Resource

_GROUPS = ("source.toolkit.fluxcd.io", "source.extensions.fluxcd.io", FLUX_KUSTOMIZATION[0])
_KINDS = (("", "ConfigMap"), ("", "Secret"), ("fluxcd.controlplane.io", "ResourceSetInputProvider"))


class Reference(NamedTuple):
    destination: str
    kind: str
    namespace: str
    name: str


class Served(NamedTuple):
    """An entry that a CRD adds to a chart's Capabilities."""

    api_version: str
    # The label of the release whose templates render the CRD, if any.
    release: str


class Index:
    def __init__(self, resources: Iterable[Resource] = ()) -> None:
        # By destination and kind, then by name.
        self._objects: defaultdict[tuple[str, str], dict[str, list[Resource]]] = defaultdict(dict)
        # By destination, then by API group.
        self._served: defaultdict[str, dict[str, set[Served]]] = defaultdict(dict)
        # By destination: the objects that show which Flux runs there.
        self.parts_of_flux: dict[str, list[Resource]] = {}
        self._flux: dict[tuple[str, Flux], Flux] = {}
        self.add(resources)

    def add(self, resources: Iterable[Resource]) -> None:
        for resource in resources:
            destination = resource.owner.destination
            if is_part_of_flux(resource):
                self.parts_of_flux.setdefault(destination, []).append(resource)
                self._flux.clear()
            if resource.is_crd:
                is_templated = resource.placement not in ("", "crds")
                release = resource.owner.label if is_templated else ""
                served = (Served(name, release) for name in api_versions(resource.crd))
                self._served[destination].setdefault(resource.crd.group, set()).update(served)
            elif resource.key.group in _GROUPS or (
                resource.key[:2] in _KINDS and not resource.is_filled_later
            ):
                for kind, name in _known_as(resource):
                    self._objects[destination, kind].setdefault(name, []).append(resource)

    def find(self, reference: Reference) -> Resource | None:
        destination, kind, namespace, name = reference
        named = self._objects.get((destination, kind), {}).get(name, [])
        exact = (resource for resource in named if resource.namespace == namespace)
        # An object that was not built may lack the namespace that Kustomize would give it.
        loose = (
            resource
            for resource in named
            if resource.is_unbuilt or not resource.namespace or not namespace
        )
        return next(exact, None) or next(loose, None)

    def matching(self, pattern: Reference) -> Iterator[Resource]:
        """Its kind, namespace and name are globs."""
        for (destination, kind), by_name in self._objects.items():
            if destination == pattern.destination and fnmatchcase(kind, pattern.kind):
                names = [pattern.name] if "*" not in pattern.name else by_name
                for name in (name for name in names if fnmatchcase(name, pattern.name)):
                    for resource in by_name.get(name, ()):
                        if not resource.namespace or fnmatchcase(
                            resource.namespace, pattern.namespace
                        ):
                            yield resource

    def flux(self, destination: str, named: Flux) -> Flux:
        if (destination, named) not in self._flux:
            self._flux[destination, named] = named.shown_by(self.parts_of_flux[destination])
        return self._flux[destination, named]

    def served(self, destination: str, groups: frozenset[str]) -> Iterator[Served]:
        known = self._served.get(destination, {})
        return (one for group in groups.intersection(known) for one in known[group])


def _known_as(resource: Resource) -> Iterator[tuple[str, str]]:
    """An ArtifactGenerator also stands for the ExternalArtifacts that it names."""
    yield resource.kind, resource.name
    if resource.kind == "ArtifactGenerator" and not text_at(resource.body, "spec", "pathPattern"):
        for artifact in list_at(resource.body, "spec", "artifacts"):
            yield "ExternalArtifact", text_at(artifact, "name")
