"""A kustomization with its sources, each tied to its lock record and its entries."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from vendor_crds.files.kustomizations import MANIFEST_ENDINGS, is_remote
from vendor_crds.files.trees import Tree, join
from vendor_crds.findings import Failure, Finding, collecting, located, some
from vendor_crds.options import Options
from vendor_crds.settings import Settings
from vendor_crds.sources import paths
from vendor_crds.sources.comments import (
    Source,
    entry_below,
    points_into_vendor,
    read_declarations,
)
from vendor_crds.sources.layout import Entry, Layout, read_layout
from vendor_crds.sources.lock import LockedFile, Record, locks_of, read_lock
from vendor_crds.sources.matching import match_records, settled_sources
from vendor_crds.sources.pins import Pin, PinReader


class Binding(NamedTuple):
    """One source, tied to its record in the lock and to its entries in `resources`."""

    pin: Pin
    record: Record | None
    # The entries that are this source's to keep or remove.
    entries: dict[Path, Entry]
    # Where a single-file source goes, when the user or the lock says so.
    target: Path | None

    @property
    def source(self) -> Source:
        return self.pin.source

    @property
    def unlocked_entries(self) -> list[Path]:
        """The files that this source's entries name and its lock record does not."""
        locked = self.record.files if self.record else {}
        return [path for path in self.entries if path not in locked]

    @property
    def outdated(self) -> str:
        """Why the lock no longer describes the source; empty when it does."""
        pin, record = self.pin, self.record
        if record is None:
            return "it has no lock"
        if pin.address.version != record.version:
            return f"the vendored files are {record.version or 'unversioned'}"
        if pin.source.address.text != record.address:
            return f"the files came from {record.address}"
        if pin.source.options.canonical() != list(record.options):
            earlier = " ".join(record.options)
            return f"its options were `{earlier}`" if earlier else "it has new options"
        if changed := sorted({key for key, _ in pin.inputs.items() ^ record.inputs.items()}):
            return f"its {some(changed).replace('values:', 'values file ')} changed"
        if self.unlocked_entries:
            return "its entry has a new path"
        return ""


class Project(NamedTuple):
    """One kustomization with its sources, its locks and its options."""

    layout: Layout
    options: Options
    bindings: list[Binding]
    # Records whose source is gone.
    orphans: list[Record]
    locks: list[Path]
    # The local entries, by the path that they name.
    listed: dict[Path, Entry]
    problems: list[Finding]

    @property
    def file(self) -> Path:
        return self.layout.file

    @property
    def records(self) -> list[Record]:
        return [*(binding.record for binding in self.bindings if binding.record), *self.orphans]

    @property
    def locked(self) -> dict[Path, LockedFile]:
        return {path: file for record in self.records for path, file in record.files.items()}

    @property
    def owned(self) -> set[Path]:
        """Every path that a source or a lock lays claim to."""
        return {path for binding in self.bindings for path in binding.entries} | self.locked.keys()

    @property
    def is_broken(self) -> bool:
        return any(problem.fatal for problem in self.problems)

    def allows_removal(self, crd: str, settings: Settings) -> bool:
        return self.options.allows_removal(crd) or settings.options.allows_removal(crd)


def read_project(tree: Tree, pins: PinReader, file: Path, data: bytes) -> Project:
    layout = read_layout(file, data)
    declared = read_declarations(layout)
    options, problems = declared.options, declared.problems
    locks, records = locks_of(tree, file), []
    for lock in locks:
        with collecting(problems):
            records += read_lock(lock, tree.read(lock) or b"")
    listed, repeated = _local_entries(layout)
    if declared.sources:
        problems += repeated
    sources = settled_sources(layout, declared, records)
    matched = match_records(layout, sources, records)
    owners = {path: source for source, record in matched.items() for path in record.files}
    bindings = []
    for source, following in zip(sources, [*sources[1:], None], strict=False):
        with collecting(problems, file, source.line):
            pin = pins.read(file, source)
            if mismatch := pins.tracking_problem(file, pin):
                problems.append(mismatch)
            below = _entries_between(layout, source, following)
            bindings.append(_bind(tree, layout, pin, matched.get(source), below, listed, owners))
    taken = {id(record) for record in matched.values()}
    orphans = [record for record in records if id(record) not in taken]
    return Project(layout, options, bindings, orphans, locks, listed, problems)


def _local_entries(layout: Layout) -> tuple[dict[Path, Entry], list[Finding]]:
    """The entries by path, and an error for each one in vendor/ that repeats another."""
    problems = []
    listed: dict[Path, Entry] = {}
    for entry in layout.entries:
        if is_remote(entry.value):
            continue
        first = listed.setdefault(join(layout.file.parent, entry.value), entry)
        if first is not entry and points_into_vendor(entry):
            cause = f"`{entry.value}` is listed on line {first.line} already"
            remedy = "Give each source a path of its own, or remove the entry."
            problems.append(Failure("path-unsafe", cause, remedy, layout.file, entry.line).finding)
    return listed, problems


def _entries_between(layout: Layout, source: Source, following: Source | None) -> list[Entry]:
    end = following.line if following else len(layout.lines) + 1
    found, entry = [], entry_below(layout, source.line)
    while entry and entry.line < end:
        found.append(entry)
        entry = entry_below(layout, entry.line) if len(found) < len(layout.entries) else None
    return found


def _bind(
    tree: Tree,
    layout: Layout,
    pin: Pin,
    record: Record | None,
    below: list[Entry],
    listed: dict[Path, Entry],
    owners: dict[Path, Source],
) -> Binding:
    source, folder = pin.source, layout.file.parent
    locked = list(record.files) if record else []
    entries = {path: listed[path] for path in locked if path in listed}
    first = below[0] if below else None
    if first and not entries and _is_meant_as_target(tree, layout, source, first):
        with located(layout.file, first.line):
            given = paths.vendored_path(layout.file, first.value)
        if owners.get(given, source) == source:
            entries = {given: first}
            if not source.yields_one_file:
                siblings = {join(folder, entry.value): entry for entry in below}
                entries |= {
                    path: entry
                    for path, entry in siblings.items()
                    if path.parent == given.parent and path not in owners
                }
    known = list(entries) or locked
    target = known[0] if source.yields_one_file and len(known) == 1 else None
    if record and "split" in record.options and target in locked:
        target = None  # `split` is gone, and the file's name is that of a single CRD.
    return Binding(pin, record, entries, target)


def _is_meant_as_target(tree: Tree, layout: Layout, source: Source, entry: Entry) -> bool:
    """Whether the entry below a new source names the file to vendor it to.

    An unrelated local entry may stand there too, but then its file exists.
    """
    if points_into_vendor(entry):
        return True
    is_file = entry.value.endswith(MANIFEST_ENDINGS) and not is_remote(entry.value)
    exists = tree.is_file(join(layout.file.parent, entry.value))
    return entry.line == source.last_line + 1 and is_file and not exists
