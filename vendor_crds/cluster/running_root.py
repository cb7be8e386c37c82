"""A root as it runs: what the cluster applies to itself takes over from what is written."""

from __future__ import annotations

from dataclasses import replace
from fnmatch import fnmatchcase

from vendor_crds.cluster.flux_instance import Sync, sync_of
from vendor_crds.cluster.written import path_of
from vendor_crds.controllers.flux_sources import folder_of
from vendor_crds.controllers.index import Index, Reference
from vendor_crds.controllers.lookups import find
from vendor_crds.controllers.recorder import Output, Workshop
from vendor_crds.controllers.templates import as_glob
from vendor_crds.kube.values import JsonObject, map_at, merged, text_at
from vendor_crds.model.resources import Resource
from vendor_crds.model.root import Root


class RunningRoot:
    def __init__(self, root: Root) -> None:
        self._root = root
        self._sync: Sync | None = None
        self._instance: JsonObject | None = None
        # The source of a FluxInstance's root, which no build yields.
        self.sources = Index()

    @property
    def outputs(self) -> tuple[Output, ...]:
        """They hold a gap, if a FluxInstance's patches could not be applied."""
        return self._sync.outputs if self._sync else ()

    def follow_instance(self, index: Index, workshop: Workshop) -> None:
        """The FluxInstance that the cluster applies to itself takes over from the written one."""
        root = self._root
        specs = (
            map_at(one.body, "spec")
            for one in index.parts_of_flux.get("", ())
            if not one.is_unbuilt
        )
        own = (
            spec
            for spec in specs
            if "sync" in spec and folder_of(text_at(spec, "sync", "path")) == root.path
        )
        instance = next(own, root.instance) if root.instance else None
        if root.definition and instance and instance != self._instance:
            self._sync = sync_of(root.definition, instance, workshop)
            self._instance = instance
            self.sources = Index([self._sync.source])

    def is_defined_by(self, resource: Resource) -> bool:
        root = self._root.definition
        return (
            root is not None
            and (resource.key.kind, resource.key.name) == (root.key.kind, root.key.name)
            and fnmatchcase(path_of(root), as_glob(path_of(resource)))
        )

    def definition(self, written: Resource, indexes: list[Index]) -> Resource:
        """Once it runs, a root is what it applies to itself, patches included."""
        applied = find(Reference("", written.kind, written.namespace, written.name), indexes)
        if applied is None or not self.is_defined_by(applied) or applied.is_unbuilt:
            return self._sync.definition if self._sync else written
        if any(unknown.path == ("spec", "path") for unknown in applied.unknown_paths):
            applied = replace(
                applied, body=merged(applied.body, {"spec": {"path": self._root.path}})
            )
        return replace(applied, owner=written.owner)
