"""`check`: whether the vendored files match the pins. Offline, and it writes nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vendor_crds.check import advice, drift, renovate_advice
from vendor_crds.files import journal
from vendor_crds.files.trees import Tree
from vendor_crds.findings import Finding
from vendor_crds.settings import Settings
from vendor_crds.sources.project import Project
from vendor_crds.sources.scan import (
    abandoned_locks,
    find_kustomizations,
    no_sources,
    scan,
    settings_for,
)
from vendor_crds.sync.staged_removals import staged_removals


class Checked(NamedTuple):
    sources: list[tuple[Project, drift.Drift]]
    findings: list[Finding]


def check(
    tree: Tree, paths: Sequence[Path], *, staged: bool = False, settings: Settings | None = None
) -> Checked:
    """Without `settings`, they are read from the tree."""
    settings = settings or settings_for(tree, paths)
    kustomizations = find_kustomizations(tree, paths, settings)
    scanned = scan(tree, kustomizations)
    sources: list[tuple[Project, drift.Drift]] = []
    findings = [*scanned.problems, *abandoned_locks(tree, paths, settings)]
    if journal.unfinished(journal.Workspace.around(paths), kustomizations):
        findings.append(journal.unfinished_finding())
    for project in scanned.projects:
        if project.is_broken:
            continue  # Any further finding might only be a consequence of that error.
        for binding in project.bindings:
            measured = drift.measure(tree, binding)
            sources.append((project, measured))
            findings += drift.findings(project, measured, staged=staged)
        findings += _about_project(tree, project, settings)
    if staged:
        findings += staged_removals(tree, paths, scanned.projects, settings)
    findings += renovate_advice.unseen_pins(tree, scanned.projects, settings)
    if not sources and not findings:
        findings.append(no_sources())
    return Checked(sources, list(drift.with_formatter_hints(tree, findings)))


def _about_project(tree: Tree, project: Project, settings: Settings) -> Iterator[Finding]:
    yield from drift.orphans(project)
    yield from drift.leftovers(tree, project)
    yield from advice.floating_refs(project, settings)
    yield from advice.remote_entries(project, settings)
