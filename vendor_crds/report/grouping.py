"""Saying a thing once, however many places it is true of."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from vendor_crds.findings import Finding, shown

_SEVERITY = {"error": 0, "warning": 1, "notice": 2}


def groups(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Findings that say the same, the gravest first."""
    alike = defaultdict(list)
    for it in dict.fromkeys(findings):
        alike[it.level, it.rule, it.impact, it.cause, it.remedy].append(it)
    return sorted(alike.values(), key=lambda group: _SEVERITY[group[0].level])


def place(finding: Finding) -> str:
    return shown(finding.file, finding.line) if finding.file else ""


def tag(finding: Finding) -> str:
    return f"{finding.rule}, {finding.impact}" if finding.impact else finding.rule
