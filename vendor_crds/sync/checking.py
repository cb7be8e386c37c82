"""Does the vendored tree match the pins?"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vendor_crds.files import journal
from vendor_crds.files.trees import Tree
from vendor_crds.findings import Finding
from vendor_crds.sources.project import Project
from vendor_crds.sources.scan import abandoned_locks, find_kustomizations, no_sources, scan
from vendor_crds.sync import advice, drift


class Checked(NamedTuple):
    sources: list[tuple[Project, drift.Drift]]
    findings: list[Finding]


def check(tree: Tree, paths: Sequence[Path], *, staged: bool = False) -> Checked:
    kustomizations = find_kustomizations(tree, paths)
    found = scan(tree, kustomizations)
    checked = Checked([], [*found.problems, *abandoned_locks(tree, paths)])
    if journal.unfinished(journal.Workspace.around(paths), kustomizations):
        checked.findings.append(journal.unfinished_finding())
    for project in found.projects:
        if project.is_broken:
            continue  # What else seems wrong may only follow from that.
        drifts = [drift.measure(tree, binding) for binding in project.bindings]
        checked.sources.extend((project, it) for it in drifts)
        for measured in drifts:
            checked.findings.extend(drift.findings(tree, project, measured, staged=staged))
        checked.findings.extend(_about_project(tree, project))
    if not checked.sources and not checked.findings:
        checked.findings.append(no_sources())
    return checked


def _about_project(tree: Tree, project: Project) -> Iterator[Finding]:
    yield from drift.orphans(project)
    yield from drift.leftovers(tree, project)
    yield from advice.floating_refs(project)
    yield from advice.remote_entries(project)
    yield from advice.unseen_by_renovate(project)
