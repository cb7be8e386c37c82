"""Turn live remote entries into vendored sources, in place."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vendor_crds.files.trees import WorkTree
from vendor_crds.findings import (
    UNCHANGED,
    Failure,
    Finding,
    Report,
    collecting,
    count,
    has_errors,
    tally,
)
from vendor_crds.onboarding import adopting
from vendor_crds.renovate import our_config
from vendor_crds.report.output import show_progress
from vendor_crds.sources.comments import read_declarations
from vendor_crds.sources.layout import read_layout
from vendor_crds.sources.request import Request
from vendor_crds.sources.scan import existing_paths
from vendor_crds.sync.flags import Draft, Flags
from vendor_crds.sync.run import Run, start
from vendor_crds.sync.syncing import sync
from vendor_crds.sync.upstream.fetcher import fetch_all

_MAY_HOLD_REMOTES = re.compile(rb"(?m)^[^#\n]*(://|github\.com|git@|\?ref=)|^\xff\xfe")


class _Adoption(NamedTuple):
    drafts: dict[Path, Draft]
    # How many remote entries the drafts turn into sources.
    entries: int
    findings: list[Finding]


def run(args: Namespace) -> Report:
    with start(existing_paths(args.paths), Flags.given(vars(args))) as started:
        drafts, entries, findings = _adoption(started, keep_going=args.keep_going)
        if has_errors(findings):
            return Report(f"{tally(findings)}. {UNCHANGED}", findings)
        if not drafts:
            return Report(
                "No remote entry to adopt. `vendor-crds add ADDRESS` declares a source.", findings
            )
        report = sync(started._replace(kustomizations=list(drafts)), show_progress, drafts)
    for file, draft in drafts.items():
        findings += _unseen_by_renovate(file, draft)
    report = report._replace(findings=[*report.findings, *findings])
    if report.exit_status or args.dry_run:
        return report
    done = f"Adopted {count(entries, 'remote entry')} in {count(len(drafts), 'kustomization')}."
    return report._replace(details=[f"{done} Next: `vendor-crds init`."])


def _adoption(started: Run, *, keep_going: bool) -> _Adoption:
    """What to write depends on what upstream holds, so this fetches. The sync reuses that."""
    findings: list[Finding] = []
    found = []
    for file in started.kustomizations:
        data = WorkTree().read(file) or b""
        if _MAY_HOLD_REMOTES.search(data):
            with collecting(findings):
                layout = read_layout(file, data)
                found.append((layout, list(adopting.candidates(layout, findings))))
    requests = (Request(candidate.address) for _, candidates in found for candidate in candidates)
    results = fetch_all(requests, started.network(), show_progress)
    drafts, entries = {}, 0
    for layout, candidates in found:
        adopted = {}
        for candidate in candidates:
            result, entry = results[Request(candidate.address)], candidate.entry
            if isinstance(result, Failure) and (keep_going or result.finding.rule == "path-unsafe"):
                findings.append(
                    adopting.left(layout, entry, result.finding.cause, result.finding.remedy)
                )
            elif isinstance(result, Failure):
                remedy = f"{result.finding.remedy} To adopt the rest, pass --keep-going.".lstrip()
                findings.append(result.finding._replace(remedy=remedy).at(layout.file, entry.line))
            elif features := adopting.would_build_differently(layout, result):
                cause = f"upstream uses {features}, so the build could change"
                remedy = (
                    "For its CRDs alone, remove it and run `vendor-crds add ADDRESS only=crds`."
                )
                findings.append(adopting.left(layout, entry, cause, remedy))
            else:
                adopted[candidate] = result
        if adopted:
            with collecting(findings):
                edited = adopting.with_sources(layout, adopted)
                drafts[layout.file] = Draft(layout.data, edited, keeps_order=True)
                entries += len(adopted)
    return _Adoption(drafts, entries, findings)


def _unseen_by_renovate(file: Path, draft: Draft) -> Iterator[Finding]:
    for source in read_declarations(read_layout(file, draft.edited)).sources:
        if not source.renovate and not source.address.floating:
            yield our_config.underivable(file, source.line)
