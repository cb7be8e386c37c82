"""Finding where each cluster starts."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from vendor_crds.cluster import parts
from vendor_crds.cluster.entry_points import clusters_among
from vendor_crds.cluster.flux_instance import roots_named_by
from vendor_crds.cluster.names import cluster_folder
from vendor_crds.cluster.written import ARGO, Written, path_of
from vendor_crds.controllers.recorder import Workshop
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import Origin
from vendor_crds.model.resources import FLUX_KUSTOMIZATION, Owner, Resource
from vendor_crds.model.root import FLUX_SYSTEM, Root, source_of, sync_definition
from vendor_crds.settings import Settings


class RootFinder:
    def __init__(self, workshop: Workshop, written: Written) -> None:
        self._workshop, self._checkout, self._written = workshop, workshop.checkout, written

    def declared(self, settings: Settings) -> list[Root]:
        """The roots that the settings, Flux Operator or a bootstrap name, the surest first."""
        roots: dict[str, Root] = {}
        for root in (*self.flux_instances(), *self._self_applying()):
            if self._checkout.artifact.is_folder(root.path):
                roots.setdefault(root.path, root)
        configured = []
        for name, cluster in settings.clusters.items():
            if cluster.path is not None and self._checkout.artifact.is_folder(cluster.path):
                found = roots.pop(cluster.path, None)
                root = found or self._folder_root(cluster.path)
                configured.append(replace(root, name=name))
        return [*configured, *roots.values()]

    def undeclared(
        self, applied: Collection[str], running: Collection[str], *, has_others: bool
    ) -> list[Root]:
        """`clusters/NAME/` folders and Argo CD Applications that nothing applies.

        `running` are the folders of the roots that an earlier revision has declared.
        """
        written = self._written
        unapplied = [name for name in self._checkout.kustomizations if name not in applied]
        taken = {
            cluster_folder(name) for name in written.files_with("Kustomization") if name in applied
        }
        names = (
            name
            for name in written.files_with("Kustomization", "Application")
            if name not in applied
        )
        # Beside a cluster that is declared, a hidden folder is an archive.
        objects = written.objects_in(
            (name for name in names if not (has_others and parts.is_hidden(name))), unapplied
        )
        waiting = [one for one in objects if one.key[:2] in (FLUX_KUSTOMIZATION, *ARGO)]
        groups = defaultdict(list)
        for one in written.not_applied_by_each_other(waiting):
            folder = cluster_folder(written.name_of(one))
            if one.key[:2] in ARGO or folder not in ("", *taken):
                groups[folder].append(one)
        for folder, one in self._in_overlays(
            unapplied, {*applied, *(f"{path}/" for path in running)}
        ):
            groups[folder].append(one)
        roots = []
        for folder, members in sorted(groups.items()):
            if all(member.kind == "ApplicationSet" for member in members) and not has_others:
                continue  # It does not tell which files are applied, so all of them are judged.
            roots += self._roots_of(members, folder)
        return roots

    def last_resort(self) -> list[Root]:
        """The Flux Kustomizations that nothing applies, if any of them builds this repository."""
        members = self._written.not_applied_by_each_other(self._written.flux_kustomizations)
        return self._roots_of(members, "") if any(map(self._written.is_own, members)) else []

    def _in_overlays(
        self, unapplied: Sequence[str], in_use: Collection[str]
    ) -> Iterator[tuple[str, Resource]]:
        """The Flux Kustomizations that a `clusters/NAME/` folder takes from elsewhere."""
        overlays = [
            name for name in unapplied if cluster_folder(name) and not parts.is_hidden(name)
        ]
        taken = set(map(cluster_folder, in_use)) if overlays else ()
        for name in (name for name in overlays if cluster_folder(name) not in taken):
            reached = self._written.reach_of(posixpath.dirname(name))
            files = filter(reached.__contains__, self._written.files_with("Kustomization"))
            own = (
                one for one in self._written.objects_in(files) if one.key[:2] == FLUX_KUSTOMIZATION
            )
            yield from ((cluster_folder(name), one) for one in own)

    def flux_instances(self) -> Iterator[Root]:
        """As they are written. Their folders may not exist."""
        checkout, parser = self._checkout, self._workshop.tools.parser
        for name in self._written.files_with("instance"):
            with suppress(Failure):
                for document in yamlio.split(checkout.read_name(name) or b""):
                    if b"nstance" in document.text and b"sync" in document.text:
                        origin = Origin(checkout.root / name, document)
                        yield from roots_named_by(parser.value(document), origin)

    def _self_applying(self) -> Iterator[Root]:
        for one in sorted(
            self._written.self_applying(), key=lambda member: member.name != FLUX_SYSTEM
        ):
            yield Root(
                path_of(one), replace(one, unknown_paths=()), sources=frozenset([source_of(one)])
            )

    def _folder_root(self, folder: str) -> Root:
        """Git does not hold its Flux Kustomization, so it is taken to be a bootstrap's."""
        source = ("GitRepository", FLUX_SYSTEM, FLUX_SYSTEM)
        definition = sync_definition(folder, source, Origin(), Owner("Outside", ""))
        return Root(folder, definition, sources=self._written.likely_sources)

    def _roots_of(self, members: Sequence[Resource], folder: str) -> list[Root]:
        """Built from the outermost kustomizations that list these objects, or else their files."""
        by_file = defaultdict(list)
        for member in members:
            by_file[self._written.name_of(member)].append(member)
        outermost = parts.outermost(self._checkout, self._checkout.kustomizations)
        listing = [one for one, reached in outermost.items() if not reached.isdisjoint(by_file)]
        listing = [one for one in listing if parts.is_below(one, [folder])] or listing
        loose = sorted(set(by_file).difference(*map(outermost.__getitem__, listing)))
        defined: dict[str, Sequence[Resource]] = {name: by_file[name] for name in loose}
        for one in listing:
            defined[one] = parts.folder_output(self._workshop, Owner("Path", one)).resources
        roots = []
        for path, entries in (clusters_among(defined) or {folder: list(defined)}).items():
            objects = [one for entry in entries for one in defined[entry]]
            is_alone = path == folder or all(parts.is_below(entry, [path]) for entry in entries)
            if folder and is_alone and self._is_applied_whole(path, objects):
                roots.append(self._folder_root(path))
                continue
            folders = tuple(entry for entry in entries if entry in listing)
            files = tuple(entry for entry in entries if entry not in listing)
            roots.append(
                replace(
                    self._written.stand_in(),
                    path=path,
                    folders=folders,
                    files=files,
                    is_stand_in=False,
                )
            )
        return roots

    def _is_applied_whole(self, folder: str, objects: Sequence[Resource]) -> bool:
        """A folder that also holds what its Flux Kustomizations apply is not."""
        paths = [path_of(one) for one in objects if one.key[:2] == FLUX_KUSTOMIZATION]
        holds_a_target = any(parts.is_below(path, [folder]) for path in paths)
        return bool(paths) and not holds_a_target and self._checkout.artifact.is_folder(folder)
