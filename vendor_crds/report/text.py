"""The terminal form. It ends with the verdict, which is where the eye rests."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from vendor_crds.findings import Finding, Report, Table, count
from vendor_crds.report.escaping import inert, printable
from vendor_crds.report.grouping import groups, place, tag

_COLOURS = {"error": 31, "warning": 33, "notice": 36, "ok": 32, "bold": 1, "dim": 2}
_NOTICES_PER_RULE = 3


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
            glued = (re.sub(r"`[^`]+`", lambda m: m[0].replace(" ", "\xa0"), it) for it in lines)
            lines = [
                part.replace("\xa0", " ")
                for line in glued
                for part in wrap(line, room, break_long_words=False, break_on_hyphens=False)
            ]
        lines += (f"  {line}" for line in verbatim.removesuffix("```").splitlines())
        return [indent + line for line in lines]


def render(report: Report, style: Style) -> str:
    blocks = [list(block) for block in _findings(report, style)]
    if report.table and report.table.rows:
        blocks.append(list(_table(report.table, style)))
    role = "error" if report.exit_status else "ok"
    details = [line for detail in report.details for line in style.fold(detail)]
    blocks.append([*details, *(style.paint(line, role) for line in style.fold(report.verdict))])
    return inert("\n\n".join("\n".join(block) for block in blocks)) + "\n"


def _findings(report: Report, style: Style) -> Iterator[Iterator[str]]:
    seen: Counter[str] = Counter()
    folded = 0
    for group in groups(report.findings):
        first = group[0]
        seen[first.rule] += first.level == "notice"
        too_many = report.folds_notices or seen[first.rule] > _NOTICES_PER_RULE
        if first.level == "notice" and too_many and not style.verbose:
            folded += len(group)
        else:
            yield _group(group, style)
    if folded:
        yield iter([style.paint(f"{count(folded, 'notice')} folded; --verbose shows all.", "dim")])


def _group(group: list[Finding], style: Style) -> Iterator[str]:
    first = group[0]
    heading = style.paint(first.level, first.level) + style.paint(f" [{tag(first)}]", "dim")
    places = [printable(": ".join(filter(None, (place(it), it.subject)))) for it in group]
    if len(group) == 1:
        yield f"{heading} {style.paint(places[0], 'bold')}" if places[0] else heading
    else:
        yield heading
        yield from (f"  {style.paint(it, 'bold')}" for it in places if it)
    yield from style.fold(first.cause, "  ")
    if first.remedy:
        yield from style.fold(first.remedy, "  ")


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
