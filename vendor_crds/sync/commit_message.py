"""A conventional commit message, from the locks before and after."""

from __future__ import annotations

from collections.abc import Sequence

from vendor_crds import versions
from vendor_crds.findings import count
from vendor_crds.sources.lock import Record


def message(old: Sequence[Record], new: Sequence[Record]) -> str:
    gone = [record for record in old if record not in new]
    lines = [
        _change(_predecessor(record, old, gone), record) for record in new if record not in old
    ]
    staying = {record.dependency for record in new}
    for record in gone:
        if record.dependency not in staying:
            lines.append(f"remove {record.dependency} {record.version or ''}")
    lines = list(dict.fromkeys(map(_sanitized, lines)))
    if not lines:
        return "chore(crds): sync vendored CRDs"
    if len(lines) == 1:
        return f"chore(crds): {lines[0]}"
    body = "\n".join(f"- {line}" for line in lines)
    return f"chore(crds): sync {count(len(lines), 'vendored dependency')}\n\n{body}"


def _predecessor(record: Record, old: Sequence[Record], gone: Sequence[Record]) -> Record | None:
    """The old record that had one of its files, or else a replaced one of the same dependency."""
    same_files = (other for other in old if other.files.keys() & record.files.keys())
    same_dependency = (other for other in gone if other.dependency == record.dependency)
    return next(same_files, None) or next(same_dependency, None)


def _change(before: Record | None, record: Record) -> str:
    name, version = record.dependency, record.version or "(unversioned)"
    if before is None:
        return f"vendor {name} {version}"
    if before.version == record.version:
        return f"refresh {name} {version}"
    verb = "downgrade" if versions.is_downgrade(before.version, version) else "update"
    return f"{verb} {name} from {before.version or '(unversioned)'} to {version}"


def _sanitized(line: str) -> str:
    """Without line breaks or `[skip ci]`, since the names come from a pull request."""
    return "".join(char for char in line if char.isprintable() and char not in "[]#").strip()
