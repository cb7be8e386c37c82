"""The plan step: every write that the downloads call for, and every objection to it.

This module reads the disk and git. The deciding is in plan.py, consent.py and summary.py.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vendor_crds.check.drift import with_formatter_hints
from vendor_crds.files import git
from vendor_crds.files.digest import sha256
from vendor_crds.files.transaction import Write
from vendor_crds.files.trees import Tree, WorkTree
from vendor_crds.findings import Failure, Finding, Table, collecting
from vendor_crds.settings import Settings
from vendor_crds.sources import paths
from vendor_crds.sources.lock import with_lf
from vendor_crds.sync import consent, summary
from vendor_crds.sync.fetching import FetchedJob
from vendor_crds.sync.flags import Draft, Flags
from vendor_crds.sync.neighbours import local_objects
from vendor_crds.sync.plan import Plan, make_plan
from vendor_crds.sync.previous import LastCommit, read_previous


class Planned(NamedTuple):
    writes: list[Write]
    table: Table
    # The CRDs that leave each kustomization.
    removed: dict[Path, list[str]]
    findings: list[Finding]


def plan(
    tree: Tree,
    fetched: Sequence[FetchedJob],
    last_commit: LastCommit,
    flags: Flags,
    settings: Settings,
) -> Planned:
    findings: list[Finding] = []
    writes: list[Write] = []
    plans = []
    for job, sources in fetched:
        with collecting(findings, job.project.file):
            keeps_order = job.draft is not None and job.draft.keeps_order
            folder_plan = make_plan(job.project, sources, in_upstream_order=keeps_order)
            writes += _writes(folder_plan, job.draft)
            plans.append((job, folder_plan))

    # One kustomization may list another, so each is judged with all the others' writes in place.
    planned_tree = WorkTree({write.path: write.new for write in writes if write.new is not None})
    updates: list[summary.Update] = []
    removed = {}
    for job, folder_plan in plans:
        with collecting(findings, job.project.file):
            previous = read_previous(tree, last_commit, folder_plan, job.vanished)
            neighbours = local_objects(planned_tree, job.project, folder_plan.files)
            names = consent.leaving_crds(folder_plan, previous, neighbours)
            leaving = _with_fates(job.project.file, names)
            objections = consent.objections(
                folder_plan, previous, neighbours, leaving, flags, settings
            )
            findings += with_formatter_hints(tree, objections)
            findings += summary.takeover_notes(folder_plan, previous)
            updates += summary.updates(folder_plan, previous)
            removed[job.project.file] = names
    findings += _ignored_by_git(writes)
    return Planned(writes, summary.table(updates), removed, findings)


def _with_fates(kustomization: Path, names: list[str]) -> dict[str, str]:
    if not names:
        return {}
    from vendor_crds.sync.fates import fates  # Loads all that builds a cluster.

    return fates(kustomization, names)


def _writes(folder_plan: Plan, draft: Draft | None) -> Iterator[Write]:
    """The planned files that the disk does not hold already."""
    project, disk = folder_plan.project, WorkTree()
    locked = project.locked
    for path, content in folder_plan.files.items():
        if path == project.file:
            present = draft.original if draft else project.layout.data
            if present != content and os.path.islink(path):
                cause = "the kustomization is a symbolic link, and has to be rewritten"
                raise Failure("path-unsafe", cause, "Replace it with a real file.")
        else:
            paths.require_plain(project.file, path)
            present = disk.read(path)
        if present == content:
            continue
        if present and content and (path in locked or path in project.locks):
            # Equal but for the line ends that git gave it on checkout.
            unchanged = path not in locked or locked[path].sha256 == sha256(content)
            if unchanged and with_lf(present) == with_lf(content):
                continue
        yield Write(path, None if present is None else sha256(present), content)


def _ignored_by_git(writes: Sequence[Write]) -> Iterator[Finding]:
    """One error for each .gitignore rule that would keep a written file out of the repository."""
    folders = {write.path.parent for write in writes}
    roots = {folder: git.find_root(folder) for folder in folders}
    by_root = defaultdict(list)
    for write in writes:
        if write.new is not None and (root := roots[write.path.parent]):
            by_root[root].append(write.path)
    for root, files in by_root.items():
        first_of_rule = {rule: path for path, rule in reversed(git.ignored(root, files).items())}
        for rule, path in first_of_rule.items():
            yield Failure(
                "path-ignored",
                f"git ignores this path through {rule}, so Flux would never get it",
                "Narrow that rule, or add `!vendor/` and `!vendor/**` to a .gitignore beside "
                "the kustomization.",
                path,
            ).finding
