"""`diff`: two revisions in, a report out. Nothing here builds, and only the `judges` do I/O."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vendor_crds import versions
from vendor_crds.findings import Finding, Report, count, some
from vendor_crds.judging import reporting
from vendor_crds.judging.consent import Consent
from vendor_crds.judging.coverage import Coverage
from vendor_crds.judging.finishing import finished, finished_lines, in_cluster
from vendor_crds.judging.judges import Judges
from vendor_crds.model.resources import Resource
from vendor_crds.model.revision import Revision
from vendor_crds.upgrade import files, removals, summary, version_moves
from vendor_crds.upgrade.account import undecided
from vendor_crds.upgrade.change import ClusterChange, cluster_changes
from vendor_crds.upgrade.review import CrdOutcome, review
from vendor_crds.upgrade.summary import Bump
from vendor_crds.upgrade.version_moves import Move


class Comparison(NamedTuple):
    report: Report
    # What `--fix` would do about it.
    moves: Sequence[Move]


def compare(
    base: Revision, head: Revision, consent: Consent, judges: Judges, paths: Sequence[Path] = ()
) -> Comparison:
    """With `paths`, only the objects that are written or built there are judged."""
    changes, vanished = cluster_changes(base, head)
    coverage = Coverage(head)
    findings: list[Finding] = []
    bumps: defaultdict[Bump, list[CrdOutcome]] = defaultdict(list)
    refused: list[Resource] = []
    for change in changes:
        own_findings, outcomes, own_refused = review(change, consent, coverage, judges, paths)
        refused += own_refused
        own_bumps = summary.bumps_of(outcomes, change)
        for bump, of_bump in own_bumps.items():
            bumps[bump] += of_bump
        findings += in_cluster([*own_findings, *_downgrades(own_bumps)], change.built.name)
    outcomes = [outcome for of_bump in bumps.values() for outcome in of_bump]

    findings += undecided(files.doubts(base, head, changes, vanished))
    findings += files.unapplied(changes, paths)
    findings += removals.unused_consent(base, head)
    gone = {(cluster.name,) for cluster in vanished}
    findings += (one for one in reporting.tables_without_effect(head) if one.names not in gone)
    # A misspelt decision must not look as if it had been taken.
    known_problems = () if outcomes else base.declarations.problems
    findings += (one for one in head.declarations.problems if one not in known_problems)
    findings = finished(findings, consent)

    table, moves = summary.table(bumps, refused), version_moves.planned(changes, findings)
    details = [*_details(outcomes, coverage, changes), *files.changed_but_unapplied(base, head)]
    report = Report(
        summary.headline(findings, outcomes),
        findings,
        table._replace(rows=[finished_lines(row, consent) for row in table.rows]),
        finished_lines(details, consent),
        {"verdict": summary.verdict_of(findings), **coverage.as_data()},
        names_clusters=len(changes) > 1,
        has_headline=True,
    )
    return Comparison(report, moves)


def _downgrades(bumps: dict[Bump, list[CrdOutcome]]) -> Iterator[Finding]:
    for (dependency, old, new, _), outcomes in bumps.items():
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
            yield finding._replace(names=tuple(crd.name for crd in crds), via=origin.via)


def _details(
    outcomes: Sequence[CrdOutcome], coverage: Coverage, changes: Sequence[ClusterChange]
) -> list[str]:
    reworded = {(outcome.new.name, outcome.descriptions) for outcome in outcomes if outcome.new}
    crds = {copy.name for outcome in outcomes for copy in (outcome.old, outcome.new) if copy}
    line = f"Checked {count(coverage.checked, 'manifest')} that the change touches"
    if crds:
        line += f", and {count(len(crds), 'CRD')}"
    if clusters := [change.built.name for change in changes if change.built.has_root]:
        line += f", in the cluster{'s' * (len(clusters) > 1)} {some(clusters)}"
    if descriptions := sum(number for _, number in reworded):
        line += f". {count(descriptions, 'description')} changed"
    return [f"{line}.", *coverage.as_lines(with_names=True)]
