"""Saying a thing once, however many places it is true of."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from vendor_crds.findings import Finding, Report, count, shown, some

_SEVERITY = {"error": 0, "warning": 1, "notice": 2}
_SHORT_ADVICE = 120
_FEW_CHANGES = 3
_MOST_LINES = 8
_MOST_CHARACTERS = 800
_DELETES_DATA = ("crd-removed", "crd-moved", "crd-recreated", "volume-deleted", "namespace-deleted")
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


class Row(NamedTuple):
    """All that a group of findings says about one file."""

    file: Path | None
    lines: list[int]
    subjects: list[str]
    detail: str
    clusters: list[str]

    @property
    def place(self) -> str:
        return shown(self.file, self.lines[0] if self.lines else None) if self.file else ""

    def says(self, most: int = 2) -> str:
        others = some(map(str, self.lines[1:]))
        notes = [f"also at {others}"] * bool(others) + [f"in {some(self.clusters)}"] * bool(
            self.clusters
        )
        text = " ".join([some(self.subjects, most), *(f"({note})" for note in notes)]).strip()
        return ": ".join(filter(None, (text, self.detail)))


def groups(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Findings that say the same, if only of different subjects. The gravest come first."""
    alike = defaultdict(list)
    for one in dict.fromkeys(findings):
        alike[one.level, one.rule, one.impact, _of_each(one), one.remedy].append(one)
    merged = (
        own if len({one.cause for one in own}) == 1 else [one._replace(cause=key[3]) for one in own]
        for key, own in alike.items()
    )
    return sorted(merged, key=lambda group: _SEVERITY[group[0].level])


def _of_each(finding: Finding) -> str:
    """A cause may name its own subject, such as a release."""
    if " " not in finding.subject:
        return finding.cause
    return re.sub(rf"{re.escape(finding.subject)}(?![\w/-]|\.\w)", "each", finding.cause)


def rows(group: Iterable[Finding], report: Report) -> list[Row]:
    by_file = defaultdict(list)
    for finding in group:
        if finding.file or finding.subject or (finding.clusters and report.names_clusters):
            by_file[finding.file, finding.detail].append(finding)
    return [
        Row(
            file,
            sorted({one.line for one in own if one.line}),
            list(dict.fromkeys(one.subject for one in own if one.subject)),
            detail,
            sorted({name for one in own for name in one.clusters if report.names_clusters}),
        )
        for (file, detail), own in by_file.items()
    ]


def deleted(report: Report) -> list[str]:
    """What the change deletes, and first what takes data with it."""
    labels: defaultdict[str, set[str]] = defaultdict(set)
    for one in report.findings:
        if (
            one.impact == "data-loss"
            and one.rule in _DELETES_DATA
            and one.crd in (None, one.subject)
        ):
            label = (
                f"CRD {one.subject}, with all its objects"
                if one.crd
                else f"{one.subject}, with its data"
            )
            labels[label].update(one.clusters)
    for one in report.findings:
        if one.rule in ("object-deleted", "object-removed"):
            labels[one.subject].update(one.clusters)
    return [
        f"{label} (in {some(sorted(clusters))})" if clusters and report.names_clusters else label
        for label, clusters in labels.items()
    ]


def shortened(text: str) -> str:
    """A program's error can be pages long. `--verbose` and the JSON form have all of it."""
    kept = "\n".join(text.split("\n")[:_MOST_LINES])[:_MOST_CHARACTERS]
    return text if kept == text or "\n```\n" in text else f"{kept} [...]"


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
