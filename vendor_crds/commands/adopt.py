"""Turn live remote entries into vendored sources, in place."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from vendor_crds.files.trees import WorkTree
from vendor_crds.findings import Failure, Finding, Report, collecting, count, has_errors, tally
from vendor_crds.onboarding import adopting
from vendor_crds.report.output import show_progress
from vendor_crds.sources import renovate
from vendor_crds.sources.comments import read_declarations
from vendor_crds.sources.layout import Layout, read_layout
from vendor_crds.sources.request import Request
from vendor_crds.sources.scan import existing_paths
from vendor_crds.sync.flags import Draft, Flags
from vendor_crds.sync.syncing import UNCHANGED, Sync
from vendor_crds.sync.upstream.fetcher import fetch_all

_MAY_HOLD_REMOTES = re.compile(rb"(?m)^[^#\n]*(://|github\.com|git@|\?ref=)|^\xff\xfe")


def run(args: Namespace) -> Report:
    with Sync(existing_paths(args.paths), Flags.given(vars(args)), show_progress).opened() as sync:
        findings: list[Finding] = []
        drafts, adopted = _drafts(sync, findings)
        if has_errors(findings):
            return Report(f"{tally(findings)}. {UNCHANGED}", findings)
        if not drafts:
            return Report(
                "No remote entry to adopt. `vendor-crds add ADDRESS` declares a source.", findings
            )
        sync.kustomizations = list(drafts)
        report = sync.run(drafts)
    findings += (it for file, draft in drafts.items() for it in _unbumped(file, draft))
    report = report._replace(findings=[*report.findings, *findings])
    if report.exit_status or args.dry_run:
        return report
    done = f"Adopted {count(adopted, 'remote entry')} in {count(len(drafts), 'kustomization')}."
    return report._replace(details=[f"{done} Next: `vendor-crds init`."])


def _layouts(files: Sequence[Path], findings: list[Finding]) -> Iterator[Layout]:
    for file in files:
        data = WorkTree().read(file) or b""
        if _MAY_HOLD_REMOTES.search(data):
            with collecting(findings):
                yield read_layout(file, data)


def _drafts(sync: Sync, findings: list[Finding]) -> tuple[dict[Path, Draft], int]:
    """What to write depends on what upstream holds, so this fetches. The sync reuses it."""
    layouts = _layouts(sync.kustomizations, findings)
    found = [(layout, list(adopting.candidates(layout, findings))) for layout in layouts]
    requests = (Request(it.address) for _, candidates in found for it in candidates)
    results = fetch_all(requests, sync.network, show_progress)
    drafts, total = {}, 0
    for layout, candidates in found:
        adopted = {}
        for candidate in candidates:
            result, entry = results[Request(candidate.address)], candidate.entry
            if isinstance(result, Failure) and result.finding.rule == "path-unsafe":
                findings.append(
                    adopting.left(layout, entry, result.finding.cause, result.finding.remedy)
                )
            elif isinstance(result, Failure):
                findings.append(result.finding.at(layout.file, entry.line))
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
                total += len(adopted)
    return drafts, total


def _unbumped(file: Path, draft: Draft) -> Iterator[Finding]:
    for source in read_declarations(read_layout(file, draft.edited)).sources:
        if not source.renovate and not source.address.floating:
            yield renovate.underivable(file, source.line)
