"""Fetching, planning and judging: all of a sync that comes before the first write."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from vendor_crds.fetch.network import Network
from vendor_crds.files import git
from vendor_crds.files.digest import sha256
from vendor_crds.files.transaction import Write
from vendor_crds.files.trees import Tree, WorkTree
from vendor_crds.findings import Failure, Finding, collecting
from vendor_crds.sources import paths
from vendor_crds.sources.lock import with_lf
from vendor_crds.sources.request import Request
from vendor_crds.sync import consent, summary
from vendor_crds.sync.drift import Drift, Job
from vendor_crds.sync.flags import Draft, Flags
from vendor_crds.sync.neighbours import local_objects
from vendor_crds.sync.plan import Plan, make_plan
from vendor_crds.sync.previous import Baseline
from vendor_crds.sync.upstream.fetcher import Progress, fetch_all
from vendor_crds.sync.upstream.filters import Fetched


class Prepared(NamedTuple):
    writes: list[Write]
    updates: list[summary.Update]
    findings: list[Finding]


def prepare(
    tree: Tree, work: Sequence[Job], flags: Flags, network: Network, progress: Progress
) -> Prepared:
    wanted = (_request(drift, flags) for job in work for drift in job.drifts)
    results = fetch_all(filter(None, wanted), network, progress)
    prepared, plans = Prepared([], [], []), []
    for job in work:
        outcomes = list(_outcomes(job, results, flags, prepared.findings))
        if len(outcomes) == len(job.drifts):
            with collecting(prepared.findings, job.project.file):
                keeps_order = bool(job.draft and job.draft.keeps_order)
                plan = make_plan(job.project, outcomes, in_upstream_order=keeps_order)
                prepared.writes.extend(_writes(plan, job.draft))
                plans.append((job, plan))
    planned = WorkTree({it.path: it.new for it in prepared.writes if it.new is not None})
    for job, plan in plans:
        with collecting(prepared.findings, job.project.file), ExitStack() as cleanup:
            before = Baseline(tree, plan, cleanup)
            neighbours = local_objects(planned, plan)
            prepared.findings.extend(
                consent.objections(plan, before, neighbours, job.vanished, flags)
            )
            prepared.findings.extend(summary.takeover_notes(plan, before))
            prepared.updates.extend(summary.updates(plan, before))
    prepared.findings.extend(_ignored_by_git(prepared.writes))
    return prepared


def _outcomes(
    job: Job,
    results: Mapping[Request, Fetched | Failure],
    flags: Flags,
    findings: list[Finding],
) -> Iterator[tuple[Drift, Fetched | None]]:
    """A source that failed is left out, and told in `findings`."""
    for drift in job.drifts:
        pin, request = drift.binding.pin, _request(drift, flags)
        result = results[request] if request else None
        place = (job.project.file, pin.source.line, pin.label)
        if isinstance(result, Failure):
            findings.append(_with_history(result.finding, drift).at(*place))
        else:
            findings += (note.at(*place) for note in (result.notes if result else ()))
            yield drift, result


def _request(drift: Drift, flags: Flags) -> Request | None:
    if not drift.needs_fetch and not flags.refresh:
        return None
    pin, record = drift.binding.pin, drift.binding.record
    if record and record.origin == pin.address.text and pin.address.floating and not flags.refresh:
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
