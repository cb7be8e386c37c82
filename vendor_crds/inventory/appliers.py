"""Flux Kustomizations and Argo CD Applications: what each applies, and to which cluster."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from vendor_crds.files.kustomizations import NAMES, kustomization_in
from vendor_crds.files.trees import join
from vendor_crds.inventory.patches import Via, as_built, patch_files
from vendor_crds.inventory.survey import Survey
from vendor_crds.kube import build
from vendor_crds.kube.build import Kustomization
from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import JsonObject, dig, list_at, map_at, text_at
from vendor_crds.sources.manifests import find_objects

_KINDS = {("kustomize.toolkit.fluxcd.io", "Kustomization"), ("argoproj.io", "Application")}
FLUX_MARK = b"kustomize.toolkit.fluxcd.io/v"


class Applier:
    def __init__(self, topology: Topology, written: KubeObject) -> None:
        self._topology = topology
        self.written = written
        self.is_flux = written.kind == "Kustomization"
        self.name = written.name
        reference = map_at(written.body, "spec", "sourceRef")
        self.source = (text_at(reference, "kind"), text_at(reference, "name"))
        self.is_at_root = self.is_flux and not text_at(written.body, "spec", "path").strip("./")

    @cached_property
    def files(self) -> dict[Path, Via]:
        """Each file that it applies, with the kustomizations on the way there."""
        spec, survey = map_at(self.written.body, "spec"), self._topology.survey
        sources = [spec] if self.is_flux else [map_at(spec, "source"), *list_at(spec, "sources")]
        found: dict[Path, Via] = {}
        for source in sources:
            if (self.is_flux or text_at(source, "path")) and text_at(source, "path").isprintable():
                folder = applied_folder(survey, source)
                recurses = self.is_flux or dig(source, "directory", "recurse") is True
                found |= (
                    _members(survey, folder, recurses) if folder.is_relative_to(survey.root) else {}
                )
        return found

    @cached_property
    def parents(self) -> list[Applier]:
        """One that applies its own definition is a cluster's root, and has none."""
        found = self._topology.appliers_of(self.written.file)
        return [] if self in found else found

    @cached_property
    def spec(self) -> JsonObject:
        """With its parent's patches, which is how many repositories set their defaults."""
        self.__dict__["spec"] = map_at(self.written.body, "spec")  # Parents may form a ring.
        return map_at(
            self.parents[0].as_applied(self.written).body if self.parents else self.written.body,
            "spec",
        )

    def way_to(self, file: Path | None) -> Via:
        """Flux adds its own patches and components as one more kustomization around the rest."""
        via = self.files.get(file or Path(), ())
        folder = applied_folder(self._topology.survey, self.spec)
        return (Kustomization(folder / NAMES[0], self.spec), *via) if self.is_flux else via

    def as_applied(self, found: KubeObject) -> KubeObject:
        return as_built(self._topology.survey, found, self.way_to(found.file)) or found

    @cached_property
    def clusters(self) -> set[str]:
        """A name for each cluster that it reaches. Empty text stands for the only, or any, one."""
        if not self.is_flux:
            destination = map_at(self.spec, "destination")
            return {f"{text_at(destination, 'name')}{text_at(destination, 'server')}"}
        return {root._own_cluster() for root in self.roots} or {""}

    @property
    def roots(self) -> list[Applier]:
        return [it for it in self.lineage() if not it.parents]

    def _own_cluster(self) -> str:
        file = self.written.file or Path()
        named = cluster_in_path(self._topology.survey.root, file)
        return named or (text_at(self.spec, "path") if file in self.files else "")

    def lineage(self) -> list[Applier]:
        """Itself, and all that apply it."""
        found = [self]
        for applier in found:
            found += (it for it in applier.parents if it not in found)
        return found


class Topology:
    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        found = find_objects(survey, survey.files, FLUX_MARK, b"argoproj.io/v")
        patches = patch_files(survey)
        self.appliers = [
            Applier(self, it)
            for it in found
            if (it.group, it.kind) in _KINDS and it.file not in patches
        ]
        # Any repository has a root, so only another path shows that a source is this one.
        own = {it.source for it in self.appliers if not it.is_at_root and it.files}
        self.appliers = [
            it for it in self.appliers if not (own and it.is_at_root) or it.source in own
        ]
        self._by_file = defaultdict(list)
        self._by_name = defaultdict(list)
        for position, applier in enumerate(self.appliers):
            self._by_name[applier.name].append(position)
            for file in applier.files:
                self._by_file[file].append(applier)

    def appliers_of(self, file: Path | None) -> list[Applier]:
        return self._by_file.get(file or Path(), [])

    def named(self, names: set[str]) -> list[Applier]:
        positions = (it for name in names for it in self._by_name.get(name, ()))
        return [self.appliers[it] for it in sorted(positions)]

    def clusters_of(self, file: Path | None) -> set[str]:
        found = {cluster for it in self.appliers_of(file) for cluster in it.clusters}
        return found or {cluster_in_path(self.survey.root, file or self.survey.root)}


def applied_folder(survey: Survey, source: JsonObject) -> Path:
    """`source` is a Flux Kustomization's spec, or one of an Application's sources."""
    return join(survey.root, text_at(source, "path").lstrip("/"))


def may_share_cluster(left: set[str], right: set[str]) -> bool:
    return bool(left & right) or "" in left | right


def cluster_in_path(root: Path, file: Path) -> str:
    named = re.search(r"(?:^|/)clusters/([^/]+)/", file.as_posix().removeprefix(root.as_posix()))
    return named[1] if named else ""


def _members(survey: Survey, folder: Path, recurses: bool) -> dict[Path, Via]:
    if own := kustomization_in(survey, folder):
        return {it.file: it.via for it in build.resource_files(survey, own, strict=False)}
    # Flux takes every YAML file, and a folder that has a kustomization as a whole.
    below = [it for it in survey.walk(folder) if recurses or it.parent == folder]
    whole = {it.parent for it in below if it.name in NAMES}
    found: dict[Path, Via] = {
        it: () for it in below if it.suffix in (".yaml", ".yml") and whole.isdisjoint(it.parents)
    }
    for nested in whole:
        if whole.isdisjoint(nested.parents):
            found |= _members(survey, nested, recurses)
    return found
