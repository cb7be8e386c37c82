"""Finding where each cluster starts."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from vendor_crds.artifacts.artifact import join
from vendor_crds.artifacts.remotes import is_side_branch, repository_name
from vendor_crds.cluster import parts
from vendor_crds.cluster.entry_points import clusters_among
from vendor_crds.cluster.flux_instance import roots_named_by
from vendor_crds.cluster.names import cluster_folder
from vendor_crds.controllers import argo
from vendor_crds.controllers.flux_sources import folder_of
from vendor_crds.controllers.recorder import Workshop
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import KubeObject, Origin
from vendor_crds.kube.values import Json, map_at, text_at
from vendor_crds.kustomize import kustomization
from vendor_crds.model.resources import FLUX_KUSTOMIZATION, Owner, Resource
from vendor_crds.model.root import FLUX_SYSTEM, Root, SourceName, source_of, sync_definition
from vendor_crds.settings import Settings

_MARKS = (b"kustomize.toolkit.fluxcd.io/v", b"argoproj.io/v", b"source.toolkit.fluxcd.io/v")
_ARGO = (("argoproj.io", "Application"), ("argoproj.io", "ApplicationSet"))


class RootFinder:
    """Works on files as they are written, since nothing can be built before a root is known."""

    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop
        self._checkout, self._parser = checkout, parser = workshop.checkout, workshop.tools.parser
        self._reaches: dict[str, set[str]] = {}
        patches = {
            patch
            for name in checkout.kustomizations
            for patch in kustomization.patch_files(checkout.artifact, name)
        }
        names = (
            name
            for name in checkout.manifests
            if name not in patches and self._mentions(name, *_MARKS)
        )
        self._written = parts.read_loose(checkout, names, Owner("Outside", ""), parser).resources
        self._flux = [written for written in self._written if written.key[:2] == FLUX_KUSTOMIZATION]

    def declared(self, settings: Settings) -> list[Root]:
        """The roots that the settings, Flux Operator or a bootstrap name, the surest first."""
        roots: dict[str, Root] = {}
        for root in (*self._flux_instances(), *self._self_applying()):
            roots.setdefault(root.path, root)
        configured = []
        for name, cluster in settings.clusters.items():
            if cluster.path is not None and self._checkout.artifact.is_folder(cluster.path):
                root = roots.pop(cluster.path, self._folder_root(cluster.path))
                configured.append(replace(root, name=name))
        return [*configured, *roots.values()]

    def undeclared(
        self, applied: Collection[str], running: Collection[str], *, has_others: bool
    ) -> list[Root]:
        """`clusters/NAME/` folders and Argo CD Applications that nothing applies.

        `running` are the folders of the roots that an earlier revision has declared.
        """
        owners = [
            written for written in self._written if written.key[:2] in (FLUX_KUSTOMIZATION, *_ARGO)
        ]
        taken = {
            cluster_folder(self._name(written))
            for written in self._flux
            if self._name(written) in applied
        }
        waiting = [written for written in owners if self._name(written) not in applied]
        if has_others:
            # Beside a cluster that is declared, a hidden folder is an archive.
            waiting = [one for one in waiting if not parts.is_hidden(self._name(one))]
        groups = defaultdict(list)
        for written in self._not_applied_by_each_other(waiting):
            folder = cluster_folder(self._name(written))
            if written.key[:2] in _ARGO or folder not in ("", *taken):
                groups[folder].append(written)
        for folder, written in self._in_overlays(applied, running):
            groups[folder].append(written)
        roots = []
        for folder, members in sorted(groups.items()):
            if all(member.kind == "ApplicationSet" for member in members) and not has_others:
                continue  # It does not tell which files are applied, so all of them are judged.
            roots += self._roots_of(members, folder)
        return roots

    def _in_overlays(
        self, applied: Collection[str], running: Collection[str]
    ) -> Iterator[tuple[str, Resource]]:
        """The Flux Kustomizations that a `clusters/NAME/` folder takes from elsewhere."""
        taken = {
            "",
            *map(cluster_folder, applied),
            *(cluster_folder(f"{path}/") for path in running),
        }
        for overlay, reached in self._outermost.items():
            if (folder := cluster_folder(f"{overlay}/")) not in taken and not parts.is_hidden(
                overlay
            ):
                yield from ((folder, one) for one in self._flux if self._name(one) in reached)

    def last_resort(self) -> list[Root]:
        """The Flux Kustomizations that nothing applies, if any of them builds this repository."""
        members = self._not_applied_by_each_other(self._flux)
        return self._roots_of(members, "") if any(map(self._is_own, members)) else []

    def overlays(self, applied: Collection[str]) -> Iterator[tuple[str, set[str], bool]]:
        """The kustomizations that nothing applies, and that may patch a root into shape.

        Each with the files that it reaches, and whether no other includes it.
        """
        checkout = self._checkout
        unapplied = [
            name
            for name in checkout.kustomizations
            if name not in applied and not parts.is_hidden(name)
        ]
        syncing = {self._name(written) for written in self._flux}
        for folder in map(posixpath.dirname, unapplied):
            reached = self._reach_of(folder)
            if not syncing.isdisjoint(reached) or any(
                self._mentions(name, b"FluxInstance") for name in reached
            ):
                yield folder, reached, folder in self._outermost

    def stand_in(self) -> Root:
        """For a repository in which no cluster is found."""
        return Root(
            "", sources=self._likely_sources, addresses=self._argo_addresses, is_stand_in=True
        )

    @property
    def written(self) -> Sequence[Resource]:
        return self._written

    def _flux_instances(self) -> Iterator[Root]:
        for name in self._checkout.manifests:
            if self._mentions(name, b"sync:", b'"sync"'):
                for value, origin in self._documents(name):
                    yield from roots_named_by(value, origin, self._checkout.artifact)

    def _self_applying(self) -> Iterator[Root]:
        own = [written for written in self._flux if self._name(written) in self._reach(written)]
        for written in sorted(own, key=lambda member: member.name != FLUX_SYSTEM):
            definition = replace(written, unknown_paths=())
            yield Root(_path(written), definition, sources=frozenset([source_of(written)]))

    def _folder_root(self, folder: str) -> Root:
        """Git does not hold its Flux Kustomization, so it is taken to be a bootstrap's."""
        source = ("GitRepository", FLUX_SYSTEM, FLUX_SYSTEM)
        definition = sync_definition(folder, source, Origin(), Owner("Outside", ""))
        return Root(folder, definition, sources=self._likely_sources)

    def _roots_of(self, members: Sequence[Resource], folder: str) -> list[Root]:
        """Built from the outermost kustomizations that list these objects, or else their files."""
        names = {self._name(written) for written in members}
        listing = {
            one: reached
            for one, reached in self._outermost.items()
            if not reached.isdisjoint(names)
        }
        listing = {one: listing[one] for one in listing if parts.is_below(one, [folder])} or listing
        defined = {
            **{
                name: [one for one in members if self._name(one) == name]
                for name in sorted(names.difference(*listing.values()))
            },
            **{
                one: parts.folder_output(self._workshop, Owner("Path", one)).resources
                for one in listing
            },
        }
        roots = []
        for path, entries in (clusters_among(defined) or {folder: list(defined)}).items():
            flux = [
                one
                for entry in entries
                for one in defined[entry]
                if one.key[:2] == FLUX_KUSTOMIZATION
            ]
            # A folder that also holds what its Kustomizations apply is not applied as a whole.
            is_whole = (
                folder and flux and not any(parts.is_below(_path(one), [path]) for one in flux)
            )
            if (
                is_whole
                and (path == folder or all(parts.is_below(entry, [path]) for entry in entries))
                and self._checkout.artifact.is_folder(path)
            ):
                roots.append(self._folder_root(path))
            else:
                folders = tuple(entry for entry in entries if entry in listing)
                files = tuple(entry for entry in entries if entry not in listing)
                roots.append(
                    Root(path, None, folders, files, self._likely_sources, self._argo_addresses)
                )
        return roots

    @cached_property
    def _argo_addresses(self) -> frozenset[str]:
        """The `repoURL`s that mean this repository. None does if git leaves a doubt."""
        sources = [
            (repository_name(text_at(source, "repoURL")), application, source)
            for application in self._written
            if application.key[:2] in _ARGO
            for source in argo.sources_of(application)
        ]
        if remotes := self._checkout.remotes.intersection(url for url, _, _ in sources):
            return remotes
        reaches = [(url, one, self._argo_reach(source)) for url, one, source in sources]
        self_applying = {url for url, one, reached in reaches if self._name(one) in reached}
        plausible = {url for url, _, reached in reaches if reached}
        is_certain = len(plausible) == 1 and not self._checkout.remotes
        return frozenset(self_applying or (plausible if is_certain else ()))

    def _argo_reach(self, source: Json) -> set[str]:
        """The files that an Application's source would list, if it meant this repository."""
        artifact, folder = self._checkout.artifact, folder_of(text_at(source, "path"))
        if argo.is_pinned(source) or not text_at(source, "path") or not artifact.is_folder(folder):
            return set()
        if artifact.kustomizations_in(folder):
            return self._reach_of(folder)
        return {join(folder, name) for name in argo.manifests_in(artifact, folder, source)}

    @cached_property
    def _outermost(self) -> dict[str, set[str]]:
        return parts.outermost(self._checkout, self._checkout.kustomizations)

    @cached_property
    def _likely_sources(self) -> frozenset[SourceName]:
        """Those whose Kustomizations name a folder that is here, unless they pin a version."""
        pinned = {
            (written.kind, written.name)
            for written in self._written
            if map_at(written.body, "spec", "ref").keys() & {"tag", "semver", "commit", "digest"}
        }
        named = {
            source_of(written) for written in self._flux if self._is_own_folder(_path(written))
        }
        likely = {
            source
            for source in named
            if source[0] == "GitRepository" and (source[0], source[2]) not in pinned
        }
        return frozenset({("GitRepository", FLUX_SYSTEM, FLUX_SYSTEM), *likely})

    def _is_own_folder(self, folder: str) -> bool:
        """Any repository has a top folder, so only another one shows which is meant."""
        return bool(folder) and self._checkout.artifact.is_folder(folder)

    def _is_own(self, written: Resource) -> bool:
        if self._is_own_folder(_path(written)):
            return True
        if _path(written):
            return False
        source = source_of(written)
        urls = (
            repository_name(text_at(other.body, "spec", "url"))
            for other in self._written
            if (other.kind, other.name) == (source[0], source[2]) and not is_side_branch(other)
        )
        return (
            written.name == FLUX_SYSTEM
            or self.stand_in().names_source(*source)
            or not self._checkout.remotes.isdisjoint(urls)
        )

    def _reach(self, written: Resource) -> set[str]:
        if written.key[:2] == FLUX_KUSTOMIZATION:
            return self._reach_of(_path(written)) if self._is_own(written) else set()
        return {
            name
            for source in argo.sources_of(written)
            if repository_name(text_at(source, "repoURL")) in self._argo_addresses
            for name in self._argo_reach(source)
        }

    def _reach_of(self, folder: str) -> set[str]:
        if folder not in self._reaches:
            names = kustomization.reach(self._checkout.artifact, folder)
            self._reaches[folder] = set(map(self._checkout.real_name, names))
        return self._reaches[folder]

    def _not_applied_by_each_other(self, candidates: Sequence[Resource]) -> list[Resource]:
        reached: set[str] = set()
        for written in candidates:
            reached |= self._reach(written) - {self._name(written)}
        return [written for written in candidates if self._name(written) not in reached]

    def _name(self, written: KubeObject) -> str:
        return self._checkout.name_of(written.file) if written.file else ""

    def _mentions(self, name: str, *marks: bytes) -> bool:
        data = self._checkout.read_name(name) or b""
        return any(mark in data for mark in marks)

    def _documents(self, name: str) -> Iterator[tuple[Json, Origin]]:
        with suppress(Failure):
            for document in yamlio.split(self._checkout.read_name(name) or b""):
                if b"nstance" in document.text:
                    yield self._parser.value(document), Origin(self._checkout.root / name, document)


def _path(written: KubeObject) -> str:
    return folder_of(text_at(written.body, "spec", "path"))
