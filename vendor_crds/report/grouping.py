"""Saying a thing once, however many places it is true of."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from vendor_crds.findings import Finding, Report, shown, some

_SEVERITY = {"error": 0, "warning": 1, "notice": 2}


def groups(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Findings that say the same, the gravest first."""
    alike = defaultdict(list)
    for finding in dict.fromkeys(findings):
        alike[finding.level, finding.rule, finding.impact, finding.cause, finding.remedy].append(
            finding
        )
    return sorted(alike.values(), key=lambda group: _SEVERITY[group[0].level])


def with_clusters_named(report: Report) -> Report:
    """For people, the clusters of a finding go into its subject."""
    if not report.names_clusters:
        return report
    findings = [
        finding._replace(subject=f"{finding.subject} (in {some(finding.clusters)})".lstrip())
        if finding.clusters
        else finding
        for finding in report.findings
    ]
    return report._replace(findings=findings, names_clusters=False)


def place(finding: Finding) -> str:
    return shown(finding.file, finding.line) if finding.file else ""


def tag(finding: Finding) -> str:
    return f"{finding.rule}, {finding.impact}" if finding.impact else finding.rule
