"""Roots that no file spells out, since an overlay patches their path into a shared definition."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from vendor_crds.cluster import parts
from vendor_crds.cluster.flux_instance import roots_named_by
from vendor_crds.cluster.written import Written, path_of
from vendor_crds.controllers.recorder import Output, Workshop
from vendor_crds.controllers.templates import as_glob
from vendor_crds.kube.values import merged
from vendor_crds.kustomize import kustomization
from vendor_crds.model.flux import FLUX_INSTANCE
from vendor_crds.model.resources import FLUX_KUSTOMIZATION, Owner, Resource
from vendor_crds.model.root import Root, source_of
from vendor_crds.parallel import parallel_map


def patched_roots(
    written: Written, workshop: Workshop, known: Sequence[Root], applied: Collection[str]
) -> list[Root]:
    """`known` are the roots that were found as they are written, and `applied` their files."""
    checkout = workshop.checkout
    unapplied = [
        name
        for name in checkout.kustomizations
        if name not in applied and not parts.is_hidden(name)
    ]
    syncing = set(written.files_with("Kustomization", "instance"))
    overlays = [one for one in map(posixpath.dirname, unapplied) if syncing & written.reach_of(one)]
    outermost = parts.outermost(checkout, unapplied) if overlays else {}

    def build(folder: str) -> Output:
        return parts.folder_output(workshop, Owner("Path", folder))

    outputs = parallel_map(build, overlays, workshop.tools.network.jobs)
    roots = {root.path: root for root in known}
    rootless = []
    for folder, output in zip(overlays, outputs, strict=True):
        is_outermost = folder in outermost
        own = list(_roots_in(output, workshop, is_outermost=is_outermost))
        for root in own:
            roots.setdefault(root.path, root)
        if is_outermost and not own:
            rootless.append((folder, outermost[folder], output))
    definitions = (root.definition for root in roots.values() if root.definition)
    shared = {checkout.name_of(one.file) for one in definitions if one.file}
    running = {root.path for root in workshop.base.roots.values()} if workshop.base else set()
    for folder, reached, output in rootless:
        # It builds on another cluster's root, and is no bootstrap of that: a cluster that fails.
        paths = {_path(one) for one in output.resources if not one.is_unbuilt}
        if (
            shared & reached
            and paths.isdisjoint(roots)
            and not parts.is_below(folder, {*roots, *running})
        ):
            roots[folder] = replace(
                written.stand_in(), path=folder, folders=(folder,), is_stand_in=False
            )
    return [root for root in roots.values() if root not in known]


def _roots_in(output: Output, workshop: Workshop, *, is_outermost: bool) -> Iterator[Root]:
    artifact, overlay = workshop.checkout.artifact, output.owner.name
    own_file = artifact.kustomizations_in(overlay)[0]
    for one in (one for one in output.resources if not one.is_unbuilt):
        if one.key[:2] == FLUX_INSTANCE:
            named = roots_named_by(one.body, one.origin)
            yield from (root for root in named if artifact.is_folder(root.path))
        pattern = as_glob(_path(one))
        # Variables make `clusters/${ENV}/${NN}` fit the clusters' common base too.
        if one.key[:2] != FLUX_KUSTOMIZATION or ("*" in pattern and not is_outermost):
            continue
        for folder in _with_parents(overlay):
            fits = folder.count("/") == pattern.count("/") and fnmatchcase(folder, pattern)
            if fits and own_file in kustomization.reach(artifact, folder):
                body = merged(one.body, {"spec": {"path": folder}})
                definition = Resource(body, one.origin, Owner("Outside", ""))
                yield Root(folder, definition, sources=frozenset([source_of(one)]))


def _path(one: Resource) -> str:
    return path_of(one) if one.key[:2] == FLUX_KUSTOMIZATION else "/"


def _with_parents(folder: str) -> Iterator[str]:
    """Not the top, since any Kustomization of another repository may name that."""
    while folder:
        yield folder
        folder = posixpath.dirname(folder)
