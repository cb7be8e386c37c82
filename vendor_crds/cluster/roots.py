"""Finding where each cluster starts, and naming the clusters."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from vendor_crds.artifacts.artifact import join
from vendor_crds.artifacts.checkout import Checkout
from vendor_crds.artifacts.parsing import Parser
from vendor_crds.artifacts.remotes import is_side_branch, repository_name
from vendor_crds.cluster import parts
from vendor_crds.cluster.names import cluster_folder
from vendor_crds.controllers import argo
from vendor_crds.controllers.flux_sources import folder_of
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import KubeObject, Origin
from vendor_crds.kube.values import Json, JsonObject, map_at, text_at
from vendor_crds.kustomize import kustomization
from vendor_crds.model.resources import FLUX_KUSTOMIZATION, Owner, Resource
from vendor_crds.model.root import Root, SourceName
from vendor_crds.settings import Settings

_FLUX_SYSTEM = "flux-system"
_MARKS = (b"kustomize.toolkit.fluxcd.io/v", b"argoproj.io/v", b"source.toolkit.fluxcd.io/v")
_ARGO = (("argoproj.io", "Application"), ("argoproj.io", "ApplicationSet"))


class RootFinder:
    """Works on files as they are written, since nothing can be built before a root is known."""

    def __init__(self, checkout: Checkout, parser: Parser) -> None:
        self._checkout = checkout
        self._parser = parser
        self._reaches: dict[str, set[str]] = {}
        names = (name for name in checkout.manifests if self._mentions(name, *_MARKS))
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

    def undeclared(self, applied: Collection[str], *, has_others: bool) -> list[Root]:
        """`clusters/NAME/` folders and Argo CD Applications that nothing applies."""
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
            waiting = [
                written for written in waiting if not re.search(r"(^|/)\.", self._name(written))
            ]
        groups = defaultdict(list)
        for written in self._not_applied_by_each_other(waiting):
            folder = cluster_folder(self._name(written))
            if written.key[:2] in _ARGO or folder not in ("", *taken):
                groups[folder].append(written)
        roots = []
        for folder, members in sorted(groups.items()):
            if all(member.kind == "ApplicationSet" for member in members) and not has_others:
                continue  # It does not tell which files are applied, so all of them are judged.
            flux = [member for member in members if member.key[:2] == FLUX_KUSTOMIZATION]
            # A folder that also holds what its Kustomizations apply is not applied as a whole.
            is_whole = flux and not any(parts.is_below(_path(member), [folder]) for member in flux)
            roots.append(self._folder_root(folder) if is_whole else self._root_of(members, folder))
        return roots

    def last_resort(self) -> Root | None:
        """The Flux Kustomizations that nothing applies, if any of them builds this repository."""
        members = self._not_applied_by_each_other(self._flux)
        if not any(self._is_own(written) for written in members):
            return None
        return self._root_of(members, "")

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
                    yield from self._synced_by(value, origin)

    def _synced_by(self, value: Json, origin: Origin) -> Iterator[Root]:
        """A FluxInstance, its HelmRelease, or that release's values file."""
        fields = {"FluxInstance": ("spec",), "HelmRelease": ("spec", "values", "instance")}
        at = (*fields.get(text_at(value, "kind"), ("instance",)), "sync")
        sync = map_at(value, *at)
        folder = folder_of(text_at(sync, "path"))
        if "path" not in sync or not self._checkout.artifact.is_folder(folder):
            return
        namespace = text_at(value, "metadata", "namespace") if at[1] == "sync" else ""
        namespace = namespace or _FLUX_SYSTEM
        name = text_at(sync, "name") or namespace
        source = (text_at(sync, "kind") or "GitRepository", namespace, name)
        owner = Owner("FluxInstance", name)
        definition = _definition(folder, source, origin.at(*at), owner)
        address = repository_name(text_at(sync, "url"))
        yield Root(
            folder,
            definition,
            sources=frozenset([source]),
            addresses=frozenset([address]),
            instance=map_at(value, *at[:-1]),
        )

    def _self_applying(self) -> Iterator[Root]:
        own = [written for written in self._flux if self._name(written) in self._reach(written)]
        for written in sorted(own, key=lambda member: member.name != _FLUX_SYSTEM):
            definition = replace(written, unknown_paths=())
            yield Root(_path(written), definition, sources=frozenset([_source(written)]))

    def _folder_root(self, folder: str) -> Root:
        """Git does not hold its Flux Kustomization, so it is taken to be a bootstrap's."""
        source = ("GitRepository", _FLUX_SYSTEM, _FLUX_SYSTEM)
        definition = _definition(folder, source, Origin(), Owner("Outside", ""))
        return Root(folder, definition, sources=self._likely_sources)

    def _root_of(self, members: Sequence[Resource], path: str) -> Root:
        """Built from the outermost kustomizations that list these objects, or else their files."""
        names = {self._name(written) for written in members}
        listing = {
            folder: reached
            for folder, reached in self._outermost.items()
            if not reached.isdisjoint(names)
        }
        loose = names.difference(*listing.values())
        folders, files = tuple(listing), tuple(sorted(loose))
        return Root(path, None, folders, files, self._likely_sources, self._argo_addresses)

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
        named = {_source(written) for written in self._flux if self._is_own_folder(_path(written))}
        likely = {
            source
            for source in named
            if source[0] == "GitRepository" and (source[0], source[2]) not in pinned
        }
        return frozenset({("GitRepository", _FLUX_SYSTEM, _FLUX_SYSTEM), *likely})

    def _is_own_folder(self, folder: str) -> bool:
        """Any repository has a top folder, so only another one shows which is meant."""
        return bool(folder) and self._checkout.artifact.is_folder(folder)

    def _is_own(self, written: Resource) -> bool:
        if self._is_own_folder(_path(written)):
            return True
        if _path(written):
            return False
        source = _source(written)
        urls = (
            repository_name(text_at(other.body, "spec", "url"))
            for other in self._written
            if (other.kind, other.name) == (source[0], source[2]) and not is_side_branch(other)
        )
        return (
            written.name == _FLUX_SYSTEM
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


def _source(written: KubeObject) -> SourceName:
    reference = map_at(written.body, "spec", "sourceRef")
    namespace = text_at(reference, "namespace") or written.namespace
    return text_at(reference, "kind"), namespace, text_at(reference, "name")


def _definition(folder: str, source: SourceName, origin: Origin, owner: Owner) -> Resource:
    kind, namespace, name = source
    body: JsonObject = {
        "apiVersion": f"{FLUX_KUSTOMIZATION[0]}/v1",
        "kind": "Kustomization",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"path": folder, "prune": True, "sourceRef": {"kind": kind, "name": name}},
    }
    return Resource(body, origin, owner)
