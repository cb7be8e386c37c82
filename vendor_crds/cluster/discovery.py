"""Finding a revision's clusters. That takes building, since one root may apply another."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from vendor_crds.cluster import parts
from vendor_crds.cluster.flux_instance import roots_named_by
from vendor_crds.cluster.names import names_of
from vendor_crds.cluster.overlays import patched_roots
from vendor_crds.cluster.reconciler import Reconciler
from vendor_crds.cluster.roots import RootFinder
from vendor_crds.cluster.written import Written, path_of
from vendor_crds.controllers.recorder import Workshop
from vendor_crds.model.resources import FLUX_KUSTOMIZATION
from vendor_crds.model.root import Root
from vendor_crds.parallel import parallel_map
from vendor_crds.settings import Settings


def find_clusters(workshop: Workshop, settings: Settings) -> dict[str, Reconciler]:
    """Each cluster by its name, built but for its charts.

    If there is none, the repository's files stand in for one.
    """
    checkout, jobs = workshop.checkout, workshop.tools.network.jobs
    running = (
        [root for root in workshop.base.roots.values() if root.definition] if workshop.base else []
    )
    written = Written(workshop)
    finder = RootFinder(workshop, written)

    def reconcile(root: Root) -> Reconciler:
        # Whoever applies a root that git does not show may apply the sources beside it too.
        outside = () if root.definition or root.is_stand_in else written.objects
        return Reconciler(root, workshop, settings.cluster(root.name), outside)

    reconcilers = parallel_map(reconcile, finder.declared(settings), jobs)
    known = [one.root for one in reconcilers]
    patched = patched_roots(written, workshop, known, applied_files(filter(_builds, reconcilers)))
    reconcilers = [one for one in reconcilers if not _is_placeholder(one, patched)]
    reconcilers = _without_nested([*reconcilers, *parallel_map(reconcile, patched, jobs)])

    def lost_roots() -> list[Root]:
        """A root that is no longer found goes on applying its folder until someone acts."""
        paths = {one.root.path for one in reconcilers}
        lost = [root for root in running if root.path not in paths]
        applied = set[str]().union(*map(_applied_folders, reconcilers if lost else ()))
        return [
            root
            for root in lost
            if checkout.artifact.is_folder(root.path) and root.path not in applied
        ]

    moved = list(filter(None, (_redirected(reconcile(root), finder) for root in lost_roots())))
    reconcilers += map(reconcile, moved)
    left_behind = {name for root in moved for name in checkout.artifact.below(root.path)}
    declared = [root.path for root in running if _file_of(root)]
    undeclared = finder.undeclared(
        applied_files(reconcilers) | left_behind, declared, has_others=bool(reconcilers)
    )
    reconcilers += parallel_map(reconcile, undeclared, jobs)
    reconcilers = reconcilers or parallel_map(reconcile, finder.last_resort(), jobs)
    applied = applied_files(reconcilers)
    reconcilers += [
        reconcile(root)
        for root in lost_roots()
        if applied.isdisjoint(checkout.artifact.below(root.path))
    ]
    reconcilers = reconcilers or [reconcile(written.stand_in())]
    named = dict(
        zip(names_of([reconciler.root for reconciler in reconcilers]), reconcilers, strict=True)
    )
    for name, reconciler in named.items():
        reconciler.configure(settings.cluster(name))
    return dict(sorted(named.items()))


def applied_files(reconcilers: Iterable[Reconciler]) -> set[str]:
    outputs = (output for reconciler in reconcilers for output in reconciler.outputs)
    return {name for output in outputs for name in output.reads.files}


def _redirected(reconciler: Reconciler, finder: RootFinder) -> Root | None:
    """A root whose folder now gives it another path. It stays the same cluster."""
    root = reconciler.root
    assert root.definition
    built = [one for output in reconciler.outputs for one in output.resources if not one.is_unbuilt]
    built = [one for one in built if not one.owner.destination]
    if root.instance:
        # Its values may be in a file of their own, which a generator wraps.
        own = chain(
            (named for one in built for named in roots_named_by(one.body, one.origin)),
            (one for one in finder.flux_instances() if _file_of(one) == _file_of(root)),
        )
    else:
        own = chain(
            replace(root, path=path_of(one), definition=replace(one, owner=root.definition.owner))
            for one in built
            if (one.key[:2], one.name) == (FLUX_KUSTOMIZATION, root.definition.name)
            if root.definition.namespace in ("", one.namespace) and not one.unknown_paths
        )
    moved = next(own, root)
    return None if moved.path == root.path else replace(moved, path=root.path, name=root.name)


def _file_of(root: Root) -> Path | None:
    return root.definition.file if root.definition else None


def _builds(reconciler: Reconciler) -> bool:
    first = reconciler.outputs[:1]
    return not any(gap.kind == "failed" for output in first for gap in output.gaps)


def _is_placeholder(reconciler: Reconciler, patched: Sequence[Root]) -> bool:
    """A shared definition may name the folder above all clusters, until an overlay patches it."""
    root = reconciler.root
    holds_others = any(parts.is_below(other.path, [root.path]) for other in patched)
    return holds_others and not root.name and not _builds(reconciler)


def _without_nested(reconcilers: list[Reconciler]) -> list[Reconciler]:
    """A Kustomization that applies itself is no root if another root applies it as well."""
    kept = {one: _applied_folders(one) for one in reconcilers}
    for candidate in reversed(reconcilers):
        others = (folders for other, folders in kept.items() if other is not candidate)
        if not candidate.root.name and any(candidate.root.path in folders for folders in others):
            del kept[candidate]
    return list(kept)


def _applied_folders(reconciler: Reconciler) -> set[str]:
    owners = (output.owner for output in reconciler.outputs if not output.owner.destination)
    return {
        path_of(one.definition) for one in owners if one.definition and one.kind == "Kustomization"
    }
