"""The compare step: which kustomizations differ from their pins. Offline."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from vendor_crds.check import advice, drift
from vendor_crds.files.trees import Tree
from vendor_crds.findings import Finding
from vendor_crds.sources.project import Project
from vendor_crds.sync.flags import Draft
from vendor_crds.sync.previous import LastCommit
from vendor_crds.sync.run import Run


class Job(NamedTuple):
    """A kustomization that needs syncing."""

    project: Project
    # One for each source, whether it has drifted or not.
    drifts: list[drift.Drift]
    # The CRDs that only the last commit's locks still name, each with its dependency.
    vanished: Mapping[str, str]
    draft: Draft | None


class Compared(NamedTuple):
    jobs: list[Job]
    findings: list[Finding]


def compare(
    tree: Tree,
    projects: Sequence[Project],
    drafts: Mapping[Path, Draft],
    last_commit: LastCommit,
    run: Run,
) -> Compared:
    jobs = []
    findings: list[Finding] = []
    for project in projects:
        if project.is_broken:
            continue
        findings += advice.floating_refs(project, run.settings)
        findings += (stray._replace(level="warning") for stray in drift.leftovers(tree, project))
        drifts = [drift.measure(tree, binding) for binding in project.bindings]
        has_drifted = any(measured.state != "current" for measured in drifts)
        vanished = {
            name: dependency
            for name, dependency in last_commit.vanished_crds(project).items()
            if not project.allows_removal(name, run.settings)
        }
        if has_drifted or project.orphans or vanished or run.flags.refresh:
            jobs.append(Job(project, drifts, vanished, drafts.get(project.file)))
    return Compared(jobs, findings)
