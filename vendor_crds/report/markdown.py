"""The form for a pull request: the verdict, what was judged and deleted, and what to do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from vendor_crds.findings import Finding, Report, Table, some
from vendor_crds.report import accepting
from vendor_crds.report.escaping import code, inert, markdown
from vendor_crds.report.grouping import Row, deleted, groups, rows, shortened, tag, with_advice_once

_PLACES_SHOWN = 10
_FOLD_TITLES = {
    "field-added": "New fields",
    "unused": "Incompatible changes that no manifest here uses",
    "not-checked": "Not checked",
    "not-built": "Not built",
    "unclassified": "Changes that no rule judges",
}

# Gives the address of a file's line, or nothing.
Link = Callable[[Path, int | None], str]


def _no_link(_file: Path, _line: int | None) -> str:
    return ""


def render(report: Report, limit: int | None = None, link: Link = _no_link) -> str:
    """Within `limit` bytes, whole blocks are dropped from the end, so that no tag stays open."""
    blocks = [inert(block) for block in _blocks(report, link)]
    cut = "The report is cut short here. Run `vendor-crds diff` for all of it."
    room = (limit or float("inf")) - len(cut) - 4
    kept = []
    for block in blocks:
        size = len(block.encode()) + 2
        if size <= room:
            kept.append(block)
            room -= size
    return "\n\n".join(kept + [cut] * (len(kept) < len(blocks))) + "\n"


def _blocks(report: Report, link: Link) -> Iterator[str]:
    levels = {finding.level for finding in report.findings}
    mark = "❌" if report.exit_status else "⚠️" if "warning" in levels else "✅"
    yield f"{mark} **{markdown(report.verdict)}**"
    yield from (f"> {markdown(line)}" for line in accepting.consent_lines(report))
    if report.details:
        yield "<br>".join(map(markdown, report.details))
    if report.table and report.table.rows:
        yield _table(report.table)
    if labels := deleted(report):
        yield from _list("### What the change deletes\n", [f"- {markdown(one)}" for one in labels])
    alike = list(with_advice_once(groups(report.findings)))
    if to_do := [group for group in alike if group[0].level != "notice"]:
        yield "### What to do" if report.exit_status else "### To review"
    yield from map(markdown, report.advice)
    for group in to_do:
        yield from _group(group, report, link)
    yield from map(markdown, accepting.trailer_lines(report))
    folds: defaultdict[str, list[list[Finding]]] = defaultdict(list)
    for group in alike:
        first = group[0]
        if first.level == "notice" and first.rule != "object-removed":
            title = _FOLD_TITLES.get(first.rule) or _FOLD_TITLES.get(first.impact or "")
            folds[title or "Other notes"].append(group)
    for title, members in folds.items():
        items = [_item(group, report, link) for group in members]
        yield _fold(f"{title} ({sum(map(len, members))})", items)


def _table(table: Table) -> str:
    rows = [[markdown(cell) for cell in row] for row in (table.header, *table.rows)]
    rows.insert(1, ["---"] * len(table.header))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _row(row: Row, link: Link) -> str:
    place = code(row.place) if row.file else ""
    if address := row.file and link(row.file, row.lines[0] if row.lines else None):
        place = f"[{place}]({address})"
    return f"{place} {markdown(row.says(4))}".strip()


def _list(heading: str, items: list[str]) -> Iterator[str]:
    yield "\n".join([heading, *items[:_PLACES_SHOWN]])
    if rest := items[_PLACES_SHOWN:]:
        yield _fold(f"{len(rest):,} more", rest)


def _group(group: list[Finding], report: Report, link: Link) -> Iterator[str]:
    first = group[0]
    heading = f"**{first.level.capitalize()}** ({tag(first)}): {markdown(shortened(first.cause))}"
    yield from _list(heading, [f"- {_row(row, link)}" for row in rows(group, report)])
    if advice := list(filter(None, (first.remedy, accepting.command_for(group, report)))):
        yield "> " + "<br>".join(map(markdown, advice))


def _item(group: list[Finding], report: Report, link: Link) -> str:
    own, cause = rows(group, report), markdown(shortened(group[0].cause))
    if group[0].detail:
        return "\n".join([f"- {cause}", *(f"  - {_row(row, link)}" for row in own)])
    places = some(dict.fromkeys(markdown(row.says(4)) or _row(row, link) for row in own), 4)
    return f"- {places + ': ' if places else ''}{cause}"


def _fold(title: str, lines: list[str]) -> str:
    return "\n".join([f"<details><summary>{title}</summary>", "", *lines, "", "</details>"])
