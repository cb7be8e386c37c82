"""Fetching, planning and judging: all of a sync that comes before the first write."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from vendor_crds import git
from vendor_crds.fetch.fetcher import Progress, fetch_all
from vendor_crds.fetch.filters import Fetched
from vendor_crds.fetch.network import Network
from vendor_crds.fetch.request import Request, sha256
from vendor_crds.findings import Failure, Finding, collecting
from vendor_crds.trees import Tree, WorkTree
from vendor_crds.vendoring import consent, paths, summary
from vendor_crds.vendoring.baseline import Baseline
from vendor_crds.vendoring.drift import Drift
from vendor_crds.vendoring.lock import with_lf
from vendor_crds.vendoring.plan import Plan, make_plan
from vendor_crds.vendoring.project import Project
from vendor_crds.vendoring.settings import Draft, Settings
from vendor_crds.vendoring.transaction import Write

Work = Sequence[tuple[Project, Sequence[Drift]]]


class Prepared(NamedTuple):
    writes: list[Write]
    updates: list[summary.Update]
    findings: list[Finding]


def prepare(
    tree: Tree,
    work: Work,
    settings: Settings,
    network: Network,
    progress: Progress,
    drafts: Mapping[Path, Draft],
) -> Prepared:
    requests = {
        (project.file, drift.binding.source.line): _request(drift, settings)
        for project, drifts in work
        for drift in drifts
        if drift.needs_fetch or settings.refresh
    }
    results = fetch_all(requests.values(), network, progress)
    prepared = Prepared([], [], [])
    for project, drifts in work:
        outcomes: list[tuple[Drift, Fetched | None]] = []
        for drift in drifts:
            pin = drift.binding.pin
            request = requests.get((project.file, pin.source.line))
            result = results[request] if request else None
            place = (project.file, pin.source.line, pin.label)
            if isinstance(result, Failure):
                prepared.findings.append(_with_history(result.finding, drift).at(*place))
            else:
                outcomes.append((drift, result))
                prepared.findings.extend(
                    note.at(*place) for note in (result.notes if result else ())
                )
        if len(outcomes) == len(drifts):
            draft = drafts.get(project.file)
            with collecting(prepared.findings, project.file), ExitStack() as cleanup:
                plan = make_plan(
                    project, outcomes, in_upstream_order=bool(draft and draft.keeps_order)
                )
                prepared.writes.extend(_writes(plan, draft))
                before = Baseline(tree, plan, cleanup)
                prepared.findings.extend(consent.objections(plan, before, settings))
                prepared.findings.extend(summary.takeover_notes(plan, before))
                prepared.updates.extend(summary.updates(plan, before))
    prepared.findings.extend(_ignored_by_git(prepared.writes))
    return prepared


def _request(drift: Drift, settings: Settings) -> Request:
    pin, record = drift.binding.pin, drift.binding.record
    if (
        record
        and record.origin == pin.address.text
        and pin.address.floating
        and not settings.refresh
    ):
        locked = record.resolved.get("commit") or record.resolved.get("digest", "")
        if locked.removeprefix("sha256:").isalnum():
            return pin.request._replace(locked_at=locked)
    return pin.request


def _with_history(finding: Finding, drift: Drift) -> Finding:
    record, address = drift.binding.record, drift.binding.pin.address
    if record and record.version != address.version and finding.cause.startswith("HTTP 404"):
        remedy = f"{record.version} had this path; check whether upstream moved the file."
        if record.address.replace(record.version or "", address.version or "") == address.text:
            return finding._replace(remedy=remedy)
    return finding


def _writes(plan: Plan, draft: Draft | None) -> Iterator[Write]:
    project, disk = plan.project, WorkTree()
    locked = project.locked
    for path, content in plan.files.items():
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
