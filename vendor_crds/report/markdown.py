"""The form for a pull request: the verdict, a table, what matters, and the rest folded away."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from vendor_crds.findings import Finding, Report, Table, count, some
from vendor_crds.report import accepting
from vendor_crds.report.escaping import code, inert, markdown
from vendor_crds.report.grouping import groups, place, tag, with_advice_once, with_clusters_named

_PLACES_SHOWN = 10
_FOLD_TITLES = {
    "field-added": "New fields",
    "unused": "Incompatible changes that no manifest here uses",
    "not-checked": "Not checked",
    "unclassified": "Changes that no rule judges",
}


def render(report: Report, limit: int | None = None) -> str:
    """Within `limit` bytes, whole blocks are dropped from the end, so that no tag stays open."""
    blocks = [inert(block) for block in _blocks(with_clusters_named(report))]
    cut = "The report is cut short here. Run `vendor-crds diff` for all of it."
    room = (limit or float("inf")) - len(cut) - 4
    kept = []
    for block in blocks:
        size = len(block.encode()) + 2
        if size <= room:
            kept.append(block)
            room -= size
    return "\n\n".join(kept + [cut] * (len(kept) < len(blocks))) + "\n"


def _blocks(report: Report) -> Iterator[str]:
    levels = {finding.level for finding in report.findings}
    mark = "❌" if report.exit_status else "⚠️" if "warning" in levels else "✅"
    yield f"{mark} **{markdown(report.verdict)}**"
    yield from (f"> {markdown(line)}" for line in accepting.consent_lines(report))
    if report.table and report.table.rows:
        yield _table(report.table)
    folds: defaultdict[str, list[list[Finding]]] = defaultdict(list)
    section = ""
    for group in with_advice_once(groups(report.findings)):
        first = group[0]
        if first.rule == "object-removed":
            folds["Objects that the change deletes"] += ([finding] for finding in group)
            continue
        if first.level == "notice":
            title = _FOLD_TITLES.get(first.rule) or _FOLD_TITLES.get(first.impact or "")
            folds[title or "Other notes"].append(group)
            continue
        if first.level != section:
            section = first.level
            yield f"### {section.capitalize()}s"
        yield from _group(group, report)
    yield from map(markdown, accepting.trailer_lines(report))
    for title, members in folds.items():
        yield _fold(f"{title} ({sum(map(len, members))})", [_item(group) for group in members])
    if report.details:
        yield "<sub>" + "<br>".join(map(markdown, report.details)) + "</sub>"


def _table(table: Table) -> str:
    rows = [[markdown(cell) for cell in row] for row in (table.header, *table.rows)]
    rows.insert(1, ["---"] * len(table.header))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _where(finding: Finding) -> str:
    return f"{code(place(finding)) if finding.file else ''} {markdown(finding.subject)}".strip()


def _group(group: list[Finding], report: Report) -> Iterator[str]:
    first = group[0]
    places = [f"- {_where(finding)}" for finding in group if _where(finding)]
    advice = filter(None, (first.remedy, accepting.command_for(group, report)))
    remedy = "".join(f"<br>{markdown(line)}" for line in advice)
    yield "\n".join([f"**{tag(first)}**: {markdown(first.cause)}{remedy}", *places[:_PLACES_SHOWN]])
    if rest := places[_PLACES_SHOWN:]:
        yield _fold(count(len(rest), "more place"), rest)


def _item(group: list[Finding]) -> str:
    subjects = dict.fromkeys(markdown(finding.subject) or _where(finding) for finding in group)
    places = some(filter(None, subjects), 4)
    return f"- {places + ': ' if places else ''}{markdown(group[0].cause)}"


def _fold(title: str, lines: list[str]) -> str:
    return "\n".join([f"<details><summary>{title}</summary>", "", *lines, "", "</details>"])
