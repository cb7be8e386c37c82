"""The terminal form. A long one ends with the verdict, which is where the eye rests."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vendor_crds.findings import Finding, Report, Table, count, some
from vendor_crds.report import accepting
from vendor_crds.report.escaping import inert, printable
from vendor_crds.report.grouping import (
    deleted,
    fold_by_crd,
    groups,
    rows,
    shortened,
    tag,
    with_advice_once,
)

_COLOURS = {"error": 31, "warning": 33, "notice": 36, "ok": 32, "bold": 1, "dim": 2}
_NOTICES_PER_RULE = 3
_CRD_LINES = 12
_REMOVED_LINES = 20
_ROWS = 10


class Style(NamedTuple):
    colour: bool = False
    # None, for a pipe, leaves every line whole.
    width: int | None = None
    verbose: bool = False

    def paint(self, text: str, role: str) -> str:
        return f"\x1b[{_COLOURS[role]}m{text}\x1b[0m" if self.colour else text

    def fold(self, text: str, indent: str = "") -> list[str]:
        text, _, verbatim = printable(text).partition("\n```\n")
        lines = text.split("\n")
        if self.width:
            from textwrap import wrap

            # A no-break space keeps a command in backticks on one line, ready to be copied.
            room = max(self.width - len(indent), 20)
            glued = (
                re.sub(r"`[^`]+`", lambda m: m[0].replace(" ", "\xa0"), line) for line in lines
            )
            lines = [
                part.replace("\xa0", " ")
                for line in glued
                for part in wrap(line, room, break_long_words=False, break_on_hyphens=False)
            ]
        lines += (f"  {line}" for line in verbatim.removesuffix("```").splitlines())
        return [indent + line for line in lines]


def render(report: Report, style: Style) -> str:
    def folded(texts: Iterable[str], role: str = "") -> list[str]:
        lines = (line for text in texts for line in style.fold(text))
        return [style.paint(line, role) if role else line for line in lines]

    role = "warning" if any(finding.is_undecided for finding in report.findings) else "ok"
    verdict = folded([report.verdict], "error" if report.exit_status else role)
    consent, details = folded(accepting.consent_lines(report), "warning"), folded(report.details)
    table = list(_table(report.table, style)) if report.table and report.table.rows else []
    findings = list(map(list, _findings(report, style)))
    advice = folded([*report.advice, *accepting.trailer_lines(report)])
    if report.has_headline:
        is_long = any(finding.level != "notice" for finding in report.findings)
        top = [[*verdict, *consent, *details], table, list(_deleted(report, style))]
        blocks = [*top, *findings, [*advice, *verdict * is_long]]
    else:
        blocks = [consent, *findings, table, [*advice, *details, *verdict]]
    return inert("\n\n".join("\n".join(block) for block in blocks if block)) + "\n"


def _findings(report: Report, style: Style) -> Iterator[Iterator[str]]:
    findings = dict.fromkeys(report.findings)
    in_full = groups(one for one in findings if one.level != "notice" or style.verbose)
    yield from (_group(group, report, style) for group in with_advice_once(in_full))
    notices = [one for one in findings if one.level == "notice" and one.rule != "object-removed"]
    if notices and not style.verbose:
        # A gap's reason is its own, so these get a row each.
        gaps = groups(one for one in notices if one.detail)
        yield from (_group(group, report, style) for group in gaps)
        yield _notices([one for one in notices if not one.detail], report, style)


def _deleted(report: Report, style: Style) -> Iterator[str]:
    if labels := deleted(report):
        yield style.paint("The change deletes:", "bold")
        yield from _first([style.fold(label, "  ") for label in labels], _REMOVED_LINES, style)


def _first(entries: list[list[str]], most: int, style: Style) -> Iterator[str]:
    most = len(entries) if style.verbose else most
    yield from (line for lines in entries[:most] for line in lines)
    if rest := entries[most:]:
        yield style.paint(f"  and {len(rest):,} more; --verbose shows all.", "dim")


def _notices(notices: list[Finding], report: Report, style: Style) -> Iterator[str]:
    """A line for each CRD, and one for each other notice, but only the first few of a kind."""
    phrases, others = fold_by_crd(notices)
    lines = [f"{crd}: {phrase}" for crd, phrase in phrases.items()][:_CRD_LINES]
    left_out = len(phrases) - len(lines)
    seen: Counter[str] = Counter()
    for group in groups(others):
        first = group[0]
        seen[first.rule] += 1
        if seen[first.rule] > _NOTICES_PER_RULE:
            left_out += 1
            continue
        subjects = dict.fromkeys(row.says() or row.place for row in rows(group, report))
        said = first._replace(subject=some(filter(None, subjects), 2)).message
        lines.append(f"[{tag(first)}] " + said.replace("\n", ". "))
    for line in lines:
        head, *rest = style.fold(f"notice {line}", "  ")
        yield style.paint("notice", "notice") + head.removeprefix("  notice")
        yield from rest
    if left_out:
        yield style.paint(f"{count(left_out, 'more notice')}; --verbose shows all.", "dim")
    elif phrases:
        yield style.paint("--verbose shows each change.", "dim")


def _group(group: list[Finding], report: Report, style: Style) -> Iterator[str]:
    first = group[0]
    heading = style.paint(first.level, first.level) + style.paint(f" [{tag(first)}]", "dim")
    places = [
        printable(": ".join(filter(None, (row.place, row.says(1000 if style.verbose else 2)))))
        for row in rows(group, report)
    ] or [""]
    fits = not style.width or len(f"{first.level} [{tag(first)}] {places[0]}") <= style.width
    cause = style.fold(first.cause if style.verbose else shortened(first.cause), "  ")
    if len(places) == 1 and fits and not first.detail:
        yield f"{heading} {style.paint(places[0], 'bold')}" if places[0] else heading
    else:
        yield heading
        bold = [[style.paint(line, "bold") for line in style.fold(one, "  ")] for one in places]
        yield from _first(bold, _ROWS, style)
    yield from cause
    if first.remedy:
        yield from style.fold(first.remedy, "  ")
    if command := accepting.command_for(group, report):
        yield from (style.paint(line, "dim") for line in style.fold(command, "  "))


def _table(table: Table, style: Style) -> Iterator[str]:
    rows = [[printable(cell).replace("\n", " ") for cell in row] for row in table.rows]
    widths = [max(map(len, column)) for column in zip(table.header, *rows, strict=True)]
    if style.width and sum(widths) + 2 * (len(widths) - 1) > style.width:
        for name, *cells in rows:
            yield style.paint(name, "bold")
            for title, cell in zip(table.header[1:], cells, strict=True):
                yield from style.fold(f"{title}: {cell}", "  ")
        return
    for index, row in enumerate([table.header, *rows]):
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        yield line.rstrip() if index else style.paint(line.rstrip(), "bold")
