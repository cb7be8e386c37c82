"""Flux and Argo CD objects as files spell them, since nothing is built before a root is known."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import cached_property

from vendor_crds.artifacts.artifact import join
from vendor_crds.artifacts.remotes import is_side_branch, repository_name
from vendor_crds.cluster import parts
from vendor_crds.controllers import argo
from vendor_crds.controllers.flux_sources import folder_of
from vendor_crds.controllers.recorder import Workshop
from vendor_crds.files.ledger import Ledger
from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import Json, digest, map_at, text_at
from vendor_crds.kustomize import kustomization
from vendor_crds.model.resources import FLUX_KUSTOMIZATION, Owner, Resource
from vendor_crds.model.root import FLUX_SYSTEM, Root, SourceName, source_of

ARGO = (("argoproj.io", "Application"), ("argoproj.io", "ApplicationSet"))

# The words that show what a file may hold.
_SIGNS = {
    "Kustomization": (b"kustomize.toolkit.fluxcd.io/v",),
    "Application": (b"argoproj.io/v",),
    "source": (b"source.toolkit.fluxcd.io/v",),
    "instance": (b"sync:", b'"sync"', b"FluxInstance"),
}


class Written:
    """Most runs need few of them, so each file is parsed only when it is asked for."""

    def __init__(self, workshop: Workshop) -> None:
        self._checkout, self._parser = workshop.checkout, workshop.tools.parser
        self._ledger: Ledger = workshop.tools.ledger_of(workshop.checkout)
        self._reaches: dict[str, set[str]] = {}

    def files_with(self, *signs: str) -> list[str]:
        return [name for name, own in self._signs.items() if not own.isdisjoint(signs)]

    @cached_property
    def _signs(self) -> dict[str, frozenset[str]]:
        checkout = self._checkout

        def signs_of(name: str) -> frozenset[str]:
            def search() -> frozenset[str]:
                text = checkout.read_name(name) or b""
                return frozenset(
                    sign for sign, words in _SIGNS.items() if any(word in text for word in words)
                )

            return self._ledger.fact(f"signs in {checkout.identity(name)}", search)

        return {name: signs for name in checkout.manifests if (signs := signs_of(name))}

    def objects_in(
        self, names: Iterable[str], kustomizations: Iterable[str] = ()
    ) -> list[Resource]:
        """Not in the files that those kustomizations use as patches."""
        artifact, names = self._checkout.artifact, list(names)
        patches = {
            one
            for name in kustomizations
            if names
            for one in kustomization.patch_files(artifact, name)
        }
        whole = (name for name in names if name not in patches)
        return parts.read_loose(self._checkout, whole, Owner("Outside", ""), self._parser).resources

    @cached_property
    def objects(self) -> list[Resource]:
        names = self.files_with("Kustomization", "Application", "source")
        return self.objects_in(names, self._checkout.kustomizations)

    @cached_property
    def flux_kustomizations(self) -> list[Resource]:
        return [one for one in self.objects if one.key[:2] == FLUX_KUSTOMIZATION]

    def self_applying(self) -> list[Resource]:
        """The Flux Kustomizations that apply the file which defines them."""

        def search() -> list[tuple[str, int | None]]:
            own = (one for one in self.flux_kustomizations if self.name_of(one) in self.reach(one))
            return [(self.name_of(one), one.line_of()) for one in own]

        places = self._ledger.fact(f"roots in {self._state}", search)
        candidates = self.objects_in(dict.fromkeys(name for name, _ in places))
        return [one for one in candidates if (self.name_of(one), one.line_of()) in places]

    @cached_property
    def _state(self) -> str:
        """A digest of all that the search for roots reads."""
        checkout = self._checkout
        files = checkout.identities((*self._signs, *checkout.kustomizations))
        return digest(checkout.listing_at(""), list(files.values()), sorted(checkout.remotes))

    def stand_in(self) -> Root:
        """For a repository in which no cluster is found."""
        return Root(
            "", sources=self.likely_sources, addresses=self.argo_addresses, is_stand_in=True
        )

    def not_applied_by_each_other(self, candidates: Collection[Resource]) -> list[Resource]:
        reached: set[str] = set()
        for written in candidates:
            reached |= self.reach(written) - {self.name_of(written)}
        return [written for written in candidates if self.name_of(written) not in reached]

    def name_of(self, written: KubeObject) -> str:
        return self._checkout.name_of(written.file) if written.file else ""

    @cached_property
    def argo_addresses(self) -> frozenset[str]:
        """The `repoURL`s that mean this repository. None does if git leaves a doubt."""
        sources = [
            (repository_name(text_at(source, "repoURL")), application, source)
            for application in self.objects
            if application.key[:2] in ARGO
            for source in argo.sources_of(application)
        ]
        if remotes := self._checkout.remotes.intersection(url for url, _, _ in sources):
            return remotes
        reaches = [(url, one, self._argo_reach(source)) for url, one, source in sources]
        self_applying = {url for url, one, reached in reaches if self.name_of(one) in reached}
        plausible = {url for url, _, reached in reaches if reached}
        is_certain = len(plausible) == 1 and not self._checkout.remotes
        return frozenset(self_applying or (plausible if is_certain else ()))

    def _argo_reach(self, source: Json) -> set[str]:
        """The files that an Application's source would list, if it meant this repository."""
        artifact, folder = self._checkout.artifact, folder_of(text_at(source, "path"))
        if argo.is_pinned(source) or not text_at(source, "path") or not artifact.is_folder(folder):
            return set()
        if artifact.kustomizations_in(folder):
            return self.reach_of(folder)
        return {join(folder, name) for name in argo.manifests_in(artifact, folder, source)}

    @cached_property
    def likely_sources(self) -> frozenset[SourceName]:
        """Those whose Kustomizations name a folder that is here, unless they pin a version."""
        return self._ledger.fact(f"sources in {self._state}", self._search_sources)

    def _search_sources(self) -> frozenset[SourceName]:
        pinned = {
            (written.kind, written.name)
            for written in self.objects
            if map_at(written.body, "spec", "ref").keys() & {"tag", "semver", "commit", "digest"}
        }
        named = {
            source_of(written)
            for written in self.flux_kustomizations
            if self._is_own_folder(path_of(written))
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

    def is_own(self, written: Resource) -> bool:
        if self._is_own_folder(path_of(written)):
            return True
        if path_of(written):
            return False
        source = source_of(written)
        urls = (
            repository_name(text_at(other.body, "spec", "url"))
            for other in self.objects
            if (other.kind, other.name) == (source[0], source[2]) and not is_side_branch(other)
        )
        return (
            written.name == FLUX_SYSTEM
            or self.stand_in().names_source(*source)
            or not self._checkout.remotes.isdisjoint(urls)
        )

    def reach(self, written: Resource) -> set[str]:
        if written.key[:2] == FLUX_KUSTOMIZATION:
            return self.reach_of(path_of(written)) if self.is_own(written) else set()
        return {
            name
            for source in argo.sources_of(written)
            if repository_name(text_at(source, "repoURL")) in self.argo_addresses
            for name in self._argo_reach(source)
        }

    def reach_of(self, folder: str) -> set[str]:
        if folder not in self._reaches:
            names = kustomization.reach(self._checkout.artifact, folder)
            self._reaches[folder] = set(map(self._checkout.real_name, names))
        return self._reaches[folder]


def path_of(written: KubeObject) -> str:
    return folder_of(text_at(written.body, "spec", "path"))
