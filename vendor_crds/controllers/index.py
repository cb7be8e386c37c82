"""What owners look up in their cluster: objects by name, and the API versions of its CRDs."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable

from vendor_crds.controllers import path_pattern
from vendor_crds.controllers.scope import Reference, Served
from vendor_crds.helm.capabilities import api_versions
from vendor_crds.kube.values import list_at, text_at
from vendor_crds.model.resources import FLUX_KUSTOMIZATION, Resource

_REFERRED_TO = ("source.toolkit.fluxcd.io", "source.extensions.fluxcd.io", FLUX_KUSTOMIZATION[0])


class Index:
    def __init__(self) -> None:
        self._by_name: defaultdict[tuple[str, str, str], list[Resource]] = defaultdict(list)
        self._path_patterns: Counter[tuple[str, str]] = Counter()
        self._served: defaultdict[tuple[str, str], set[Served]] = defaultdict(set)

    def add(self, resources: Iterable[Resource]) -> None:
        for resource in resources:
            group, kind, _, name = resource.key
            if resource.is_crd:
                served = self._served[resource.owner.destination, resource.crd.group]
                is_templated = resource.placement not in ("", "crds")
                release = resource.owner.label if is_templated else ""
                served.update(Served(name, release) for name in api_versions(resource.crd))
            elif group in _REFERRED_TO or (not group and kind in ("ConfigMap", "Secret")):
                destination = resource.owner.destination
                self._by_name[destination, kind, name].append(resource)
                if kind == "ArtifactGenerator" and text_at(resource.body, "spec", "pathPattern"):
                    number = self._path_patterns[destination, resource.namespace]
                    self._path_patterns[destination, resource.namespace] += 1
                    key = (destination, kind, path_pattern.index_name(number))
                    self._by_name[key].append(resource)
                elif kind == "ArtifactGenerator":
                    for artifact in list_at(resource.body, "spec", "artifacts"):
                        key = (destination, "ExternalArtifact", text_at(artifact, "name"))
                        self._by_name[key].append(resource)

    def find(self, reference: Reference) -> Resource | None:
        destination, kind, namespace, name = reference
        named = self._by_name.get((destination, kind, name), [])
        exact = (found for found in named if found.namespace == namespace)
        # An object that was not built may lack the namespace that Kustomize would give it.
        loose = (
            found for found in named if found.is_as_written or not found.namespace or not namespace
        )
        return next(exact, None) or next(loose, None)

    def served(self, destination: str, group: str) -> Iterable[Served]:
        return self._served.get((destination, group), ())
