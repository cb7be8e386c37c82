"""`diff`: two revisions in, a report out. Nothing here reads or builds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from vendor_crds import versions
from vendor_crds.findings import Finding, Report, count, shown, some
from vendor_crds.judging import reporting
from vendor_crds.judging.coverage import Coverage
from vendor_crds.judging.reporting import Decisions
from vendor_crds.model.resources import Resource
from vendor_crds.model.revision import Revision
from vendor_crds.upgrade import gaps, pins, removals, summary
from vendor_crds.upgrade.change import ClusterChange, cluster_changes
from vendor_crds.upgrade.review import CrdOutcome, Review
from vendor_crds.upgrade.summary import Bump


def compare(
    base: Revision, head: Revision, paths: Sequence[Path] = (), *, allow_removal: bool = False
) -> Report:
    """With `paths`, only the objects that are written or built there are judged."""
    changes, vanished = cluster_changes(base, head)
    coverage = Coverage(head)
    reviews = [
        Review(change, coverage, paths).run(allow_removal=allow_removal) for change in changes
    ]

    findings: list[Finding] = []
    bumps: defaultdict[Bump, list[CrdOutcome]] = defaultdict(list)
    for change, review in zip(changes, reviews, strict=True):
        own: defaultdict[Bump, list[CrdOutcome]] = defaultdict(list)
        for outcome in review.outcomes:
            own[summary.bump_of(outcome, base, head)].append(outcome)
        for bump in summary.chart_bumps(change):
            own.setdefault(bump, [])
        for bump, outcomes in own.items():
            bumps[bump] += outcomes
        findings += reporting.in_cluster(
            [*review.findings, *_downgrades(own, change)], change.built
        )
    findings += (gaps.vanished(cluster, Decisions(head, cluster.name)) for cluster in vanished)
    findings += pins.unsynced(base, head)
    findings += removals.unused_consent(base, head)
    findings += _unapplied([found for review in reviews for found in review.broken_unapplied])
    findings += _newly_unreadable(base, head)
    findings += _newly_hidden(base, head)
    # A cluster that has vanished has a finding of its own.
    findings += reporting.unmatched_tables(head, but=[cluster.name for cluster in vanished])
    outcomes = [outcome for review in reviews for outcome in review.outcomes]
    # A misspelt decision must not look as if it had been taken.
    known_problems = () if outcomes else base.declarations.problems
    findings += (found for found in head.declarations.problems if found not in known_problems)
    findings = reporting.finished(findings)

    broken = summary.number_of(found for review in reviews for found in review.broken)
    return Report(
        summary.last_line(findings, outcomes, broken),
        findings,
        summary.table(bumps),
        _details(outcomes, coverage),
        {"verdict": summary.verdict_of(findings), **coverage.as_data()},
        names_clusters=len(changes) > 1,
    )


def _downgrades(bumps: dict[Bump, list[CrdOutcome]], change: ClusterChange) -> Iterator[Finding]:
    for (dependency, old, new), outcomes in bumps.items():
        crds = [outcome.new for outcome in outcomes if outcome.new]
        if crds and versions.is_downgrade(old, new):
            cause = (
                f"goes back from {old} to {new}; stored objects may use what the older CRDs lack"
            )
            remedy = "Check the cluster's stored versions and objects first."
            origin = crds[0].origin
            file = origin.via[-1] if origin.via and not origin.inside else origin.file
            finding = Finding(
                "warning", "downgrade", cause, remedy, file, impact="risk", subject=dependency
            )
            yield change.decisions.weigh(finding, origin, [crd.name for crd in crds])


def _unapplied(broken: Sequence[Resource]) -> Iterator[Finding]:
    if files := sorted({shown(resource.file) for resource in broken if resource.file}):
        cause = (
            f"the change would break {count(len(files), 'file')} that no cluster builds: "
            f"{some(files, 10)}"
        )
        remedy = "If a cluster does apply them, give its `path` in vendor-crds.toml."
        yield Finding("notice", "unapplied", cause, remedy)


def _newly_unreadable(base: Revision, head: Revision) -> Iterator[Finding]:
    """A loose file that stops parsing may hold anything."""
    known = {skipped.finding.file for skipped in base.skipped}
    for reason, finding in head.skipped:
        if reason == "unreadable" and finding.file not in known:
            yield finding._replace(is_undecided=True)


def _newly_hidden(base: Revision, head: Revision) -> Iterator[Finding]:
    if base.hidden:
        cause = (
            f"the new `exclude` hides {count(len(base.hidden), 'file')} that a cluster uses, so "
            f"what the rest of the change does to them was not judged: {some(base.hidden)}"
        )
        remedy = "Narrow the pattern, or merge the change to `exclude` by itself first."
        yield Finding("warning", "not-built", cause, remedy, head.settings.file, is_undecided=True)


def _details(outcomes: Sequence[CrdOutcome], coverage: Coverage) -> list[str]:
    if not outcomes and not coverage.checked:
        return []
    reworded = {(outcome.new.name, outcome.descriptions) for outcome in outcomes if outcome.new}
    descriptions = sum(number for _, number in reworded)
    line = f"Checked {count(coverage.checked, 'manifest')} that the change touches."
    if descriptions:
        line += f" {count(descriptions, 'description')} changed."
    return [line, *coverage.as_lines()]
