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
    """The comments alone cannot always tell a bare address from a link. The lock can."""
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
    """A bare link among the entries of a source with several files is prose."""
    declared = {source.address.unversioned for source in sources}
    claimed = {
        path: _unversioned(record.address)
        for record in records
        if len(record.files) > 1 and _unversioned(record.address) in declared
        for path in record.files
    }
    return [
        source
        for source in sources
        if source.is_annotated
        or claimed.get(_path_below(layout, source) or Path()) in (None, source.address.unversioned)
    ]


def _upheld(
    layout: Layout, contested: list[Source], sources: list[Source], records: list[Record]
) -> Iterator[Source]:
    """A new source above a bare one does not take the entry that the lock gives the bare one."""
    for bare in contested:
        address, path = bare.address.unversioned, _path_below(layout, bare)
        is_locked = any(path in it.files and _unversioned(it.address) == address for it in records)
        if is_locked and all(source.address.unversioned != address for source in sources):
            yield bare


def match_records(
    layout: Layout, sources: list[Source], records: list[Record]
) -> dict[Source, Record]:
    """Pair each source with its record, by the surest evidence first."""

    def below(source: Source) -> Path | None:
        return _path_below(layout, source)

    evidence: list[tuple[Callable[[Source], Hashable], Callable[[Record], Iterable[Hashable]]]] = [
        (lambda s: (s.address.text, below(s)), lambda r: [(r.address, it) for it in r.files]),
        (lambda s: (s.address.text, *s.options.canonical()), lambda r: [(r.address, *r.options)]),
        (
            lambda s: (s.address.unversioned, below(s)),
            lambda r: [(_unversioned(r.address), it) for it in r.files],
        ),
        (lambda s: s.address.text, lambda r: [r.address]),
        (lambda s: s.address.unversioned, lambda r: [_unversioned(r.address)]),
        (below, lambda r: r.files),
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
