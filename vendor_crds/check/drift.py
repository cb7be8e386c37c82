"""How the vendored tree differs from the pins. Offline."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from vendor_crds.files.kustomizations import MANIFEST_ENDINGS
from vendor_crds.files.trees import Tree
from vendor_crds.findings import Finding, count, shown, some
from vendor_crds.rules import Rule
from vendor_crds.sources import paths
from vendor_crds.sources.comments import points_into_vendor
from vendor_crds.sources.project import Binding, Project

State = Literal["current", "stale", "edited", "missing"]

_SYNC = "Run `vendor-crds sync`."


class Drift(NamedTuple):
    """How one source's files differ from its pin and its lock record."""

    binding: Binding
    # Why the lock no longer describes the source; empty when it does.
    outdated: str
    missing: list[Path]
    edited: list[Path]
    unlisted: list[Path]

    @property
    def needs_fetch(self) -> bool:
        return bool(self.outdated or self.missing or self.edited)

    @property
    def state(self) -> State:
        if self.binding.record is None:
            return "missing" if len(self.missing) == len(self.binding.entries) else "stale"
        if self.outdated:
            return "stale"
        if self.edited:
            return "edited"
        if self.missing:
            return "missing"
        return "stale" if self.unlisted else "current"


def measure(tree: Tree, binding: Binding) -> Drift:
    record = binding.record
    if record is None:
        absent = [path for path in binding.entries if not tree.is_file(path)]
        return Drift(binding, binding.outdated, absent, [], [])
    missing, edited = [], []
    for path, locked in record.files.items():
        content = tree.read(path)
        if content is None:
            missing.append(path)
        elif not locked.matches(content):
            edited.append(path)
    unlisted = [path for path in record.files if path not in binding.entries]
    return Drift(binding, binding.outdated, missing, edited, unlisted)


def findings(project: Project, drift: Drift, *, staged: bool) -> Iterator[Finding]:
    pin = drift.binding.pin
    sync = "Run `vendor-crds sync`, then `git add` what it wrote." if staged else _SYNC

    def error(rule: Rule, cause: str, remedy: str = sync) -> Finding:
        return Finding(
            "error", rule, cause, remedy, project.file, pin.source.line, subject=pin.label
        )

    if drift.binding.record is None:
        exists = drift.state == "stale"
        cause = "its files have no lock yet" if exists else "not vendored yet"
        yield error("not-synced", f"{cause} in git's index" if staged else cause)
        return
    if drift.outdated:
        yield error("source-stale", f"stale: {drift.outdated}")
    elif drift.unlisted:
        names = some(paths.entry_for(project.file, path) for path in drift.unlisted)
        remedy = f"{sync} To drop a CRD, use exclude= and allow-removal=."
        yield error("file-unlisted", f"`resources` does not list {names}", remedy)
    for path in drift.missing:
        cause = "this vendored file is " + ("not in git's index" if staged else "missing")
        yield Finding("error", "file-missing", cause, sync, path)
    for path in drift.edited:
        yield edited_file(path)


def edited_file(path: Path, *, by_formatter: bool = False) -> Finding:
    remedy = "Put your change in a Kustomize patch or in exclude=."
    if by_formatter:
        remedy = (
            "A formatter probably did it. Exclude vendor/: add `vendor/` to .prettierignore, "
            "or `exclude: (^|/)vendor/` to its pre-commit hook."
        )
    remedy += "\nThen restore the file with `vendor-crds sync --force`."
    return Finding("error", "file-edited", "edited since it was vendored", remedy, path)


def with_formatter_hints(tree: Tree, found: Iterable[Finding]) -> Iterator[Finding]:
    """The same findings, with other advice for each file that a formatter seems to have edited."""
    for finding in found:
        if finding.rule == "file-edited" and finding.file:
            from vendor_crds.check.formatters import is_likely_formatted  # Most runs do without it.

            yield edited_file(finding.file, by_formatter=is_likely_formatted(tree, finding.file))
        else:
            yield finding


def leftovers(tree: Tree, project: Project) -> Iterator[Finding]:
    """Entries and files in `vendor/` that belong to no source. `sync` leaves these to the user."""
    if not project.bindings and not project.locks:
        return
    owned = project.owned
    for path, entry in project.listed.items():
        if path not in owned and points_into_vendor(entry):
            cause = f"`{entry.value}` is in vendor/, but belongs to no source"
            remedy = "Put its address in a comment directly above it, or move it out of vendor/."
            yield Finding("error", "entry-without-source", cause, remedy, project.file, entry.line)
    for folder in {lock.parent for lock in project.locks}:
        for path in tree.walk(folder):
            known = path in owned or path in project.listed or path.parent != folder
            if not known and path.name.endswith(MANIFEST_ENDINGS):
                cause = "this file is in no lock and in no `resources` entry"
                yield Finding("error", "file-unlisted", cause, "Delete it, or move it away.", path)


def orphans(project: Project) -> Iterator[Finding]:
    for record in project.orphans:
        yield Finding(
            "error",
            "lock-without-source",
            f"{shown(project.file)} no longer declares {record.address}",
            f"Restore it, or let `vendor-crds sync` remove its {count(len(record.crds), 'CRD')}.",
            record.lock,
        )
