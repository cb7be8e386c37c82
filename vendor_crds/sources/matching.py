"""Which lock record belongs to which source, however the comments have been edited since."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from vendor_crds.fetch.address import parse_address
from vendor_crds.files.trees import join
from vendor_crds.findings import Failure
from vendor_crds.sources.comments import Declarations, Source, entry_below
from vendor_crds.sources.layout import Layout
from vendor_crds.sources.lock import Record


def settled_sources(layout: Layout, declared: Declarations, records: list[Record]) -> list[Source]:
    """The sources, once the locks have told which unmarked addresses are only links."""
    sources = _without_links(layout, declared.sources, records)
    upheld = _upheld(layout, declared.contested, sources, records)
    return sorted([*sources, *upheld], key=lambda source: source.line)


def _path_below(layout: Layout, source: Source) -> Path | None:
    entry = entry_below(layout, source.line)
    return entry and join(layout.file.parent, entry.value)


@cache
def _unversioned(address: str) -> str:
    with suppress(Failure):
        return parse_address(address).unversioned
    return address


def _without_links(layout: Layout, sources: list[Source], records: list[Record]) -> list[Source]:
    """Without the unmarked addresses that stand among another source's locked entries."""
    declared = {source.address.unversioned for source in sources}
    claimed = {
        path: _unversioned(record.address)
        for record in records
        if len(record.files) > 1 and _unversioned(record.address) in declared
        for path in record.files
    }

    def is_link(source: Source) -> bool:
        path = _path_below(layout, source)
        if source.is_annotated or path is None or path not in claimed:
            return False
        return claimed[path] != source.address.unversioned

    return [source for source in sources if not is_link(source)]


def _upheld(
    layout: Layout, contested: list[Source], sources: list[Source], records: list[Record]
) -> Iterator[Source]:
    """The contested addresses that are sources after all, since the lock gives them their entry.

    That happens when a new source is written directly above an unmarked one.
    """
    for bare in contested:
        address, path = bare.address.unversioned, _path_below(layout, bare)
        is_locked = any(
            path in record.files and _unversioned(record.address) == address for record in records
        )
        if is_locked and all(source.address.unversioned != address for source in sources):
            yield bare


def match_records(
    layout: Layout, sources: list[Source], records: list[Record]
) -> dict[Source, Record]:
    """Pair each source with its record, by the surest evidence first."""

    def below(source: Source) -> Path | None:
        return _path_below(layout, source)

    # Each row gives a source's key, and the keys under which a record matches it.
    evidence: list[tuple[Callable[[Source], Hashable], Callable[[Record], Iterable[Hashable]]]] = [
        (
            lambda source: (source.address.text, below(source)),
            lambda record: [(record.address, path) for path in record.files],
        ),
        (
            lambda source: (source.address.text, *source.options.canonical()),
            lambda record: [(record.address, *record.options)],
        ),
        (
            lambda source: (source.address.unversioned, below(source)),
            lambda record: [(_unversioned(record.address), path) for path in record.files],
        ),
        (lambda source: source.address.text, lambda record: [record.address]),
        (lambda source: source.address.unversioned, lambda record: [_unversioned(record.address)]),
        (below, lambda record: record.files),
    ]
    matched: dict[Source, Record] = {}
    free = dict(enumerate(records))
    for source_key, record_keys in evidence:
        index = {key: number for number, record in free.items() for key in record_keys(record)}
        # Of several sources above one entry, the nearest has the claim.
        for source in reversed(sources):
            if source not in matched and (number := index.get(source_key(source), -1)) in free:
                matched[source] = free.pop(number)
    return matched
