"""Saying a thing once, however many places it is true of."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from vendor_crds.findings import Finding, Report, count, shown, some

_SEVERITY = {"error": 0, "warning": 1, "notice": 2}
_SHORT_ADVICE = 120
_FEW_CHANGES = 3
# The changes to a CRD that are folded: those that are only counted, and those that are named.
_COUNTED = {
    "field-removed": ("unused field", "removed"),
    "schema-tightened": ("tightening", "that nothing here meets"),
    "default-changed": ("default", "changed"),
}
_QUOTED = (
    *("field-added", "names-changed", "subresource-changed", "storage-changed"),
    *("version-added", "version-deprecated", "version-unserved"),
)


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


def fold_by_crd(notices: Iterable[Finding]) -> tuple[dict[str, str], list[Finding]]:
    """One phrase for each CRD's harmless changes, unless they are few. And the other notices."""
    changes, others = defaultdict(list), []
    for notice in notices:
        is_foldable = notice.rule in _COUNTED or (notice.rule in _QUOTED and notice.gist)
        is_change = is_foldable and notice.impact in (None, "unused")
        if notice.crd and is_change:
            changes[notice.crd].append(notice)
        else:
            others.append(notice)
    every_change = [notice for own in changes.values() for notice in own]
    if len(every_change) <= _FEW_CHANGES:
        return {}, [*every_change, *others]
    return {crd: _phrase(own) for crd, own in changes.items()}, others


def _phrase(notices: list[Finding]) -> str:
    parts = [notice.gist for notice in notices if notice.gist]
    counted = Counter(notice.rule for notice in notices if not notice.gist)
    for rule, number in counted.items():
        noun, rest = _COUNTED[rule]
        parts.append(f"{count(number, noun)} {rest}")
    return "; ".join(dict.fromkeys(parts))


def with_advice_once(alike: Iterable[list[Finding]]) -> Iterator[list[Finding]]:
    """Steps that several groups share are spelled out for the first."""
    given = set()
    for group in alike:
        first = group[0]
        if first.remedy in given and len(first.remedy) > _SHORT_ADVICE:
            yield [first._replace(remedy="The same advice holds as above."), *group[1:]]
        else:
            yield group
        given.add(first.remedy)


def place(finding: Finding) -> str:
    return shown(finding.file, finding.line) if finding.file else ""


def tag(finding: Finding) -> str:
    return f"{finding.rule}, {finding.impact}" if finding.impact else finding.rule
