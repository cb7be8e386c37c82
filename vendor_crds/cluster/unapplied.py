"""The files that no cluster applies: those that the user names, bootstrap CRDs, and the rest."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace

from vendor_crds.artifacts.checkout import Checkout
from vendor_crds.cluster import parts
from vendor_crds.cluster.reconciler import Reconciler
from vendor_crds.controllers.recorder import Output, Workshop
from vendor_crds.kube.built_in import is_built_in
from vendor_crds.model.gaps import Reads
from vendor_crds.model.resources import CRD, Owner, Resource
from vendor_crds.model.revision import Skipped


def add_named(
    workshop: Workshop, named: list[str], applied: set[str], clusters: Sequence[Reconciler]
) -> list[Skipped]:
    """Give each cluster the named files that none applies. Returns those that hold no manifest."""
    if not named or not clusters:
        return []
    checkout = workshop.checkout
    unapplied = (name for name in checkout.kustomizations if name not in applied)
    folders = [
        folder
        for folder, reached in parts.outermost(checkout, unapplied).items()
        if any(parts.is_below(name, named) for name in reached - applied)
    ]
    outputs = clusters[0].build_folders(folders)
    applied = applied.union(*(output.reads.files for output in outputs))
    exact = [name for name in named if name in checkout.artifact.files]
    exact = [name for name in exact if name not in checkout.kustomizations]
    files = [
        name
        for name in dict.fromkeys((*checkout.manifests, *exact))
        if name not in applied and parts.is_below(name, named)
        if name in exact or not _is_a_copy(checkout, name)
    ]
    loose, skipped = parts.loose_output(workshop, files)
    for cluster in clusters:
        cluster.add([*outputs, loose])
    return [*skipped, *parts.submodules_below(checkout, named)]


def _is_a_copy(checkout: Checkout, name: str) -> bool:
    is_stray = parts.mentions_crd(checkout, name) and parts.is_stray_crd_file(checkout, name)
    return is_stray or parts.is_exported(checkout, name)


def bootstrap(workshop: Workshop, applied: set[str]) -> Iterator[Output]:
    """The CRDs of each kustomization that no cluster applies. Its other objects stay unapplied."""
    checkout = workshop.checkout
    unapplied = {name for name in checkout.kustomizations if name not in applied}
    for folder, reached in parts.outermost(checkout, unapplied).items():
        listers = map(posixpath.dirname, reached & unapplied)
        if any(parts.lists_crds(checkout, lister, or_remote=True) for lister in listers):
            output = parts.folder_output(workshop, Owner("Bootstrap", folder))
            crds = [resource for resource in output.resources if resource.is_crd]
            names = {checkout.name_of(crd.file) for crd in crds if crd.file}
            files = checkout.identities(names & output.reads.files.keys())
            gaps = [replace(gap, kinds=frozenset([CRD])) for gap in output.gaps]
            # Nothing judges these, but an owner in a gap may apply them.
            stateful = {one.label: one.body for one in output.resources if _may_hold_state(one)}
            yield Output(output.owner, crds, gaps, Reads(files, stateful, output.reads.downloads))


def _may_hold_state(resource: Resource) -> bool:
    return not resource.is_crd and (resource.holds_data or not is_built_in(resource.group))
