"""A conventional commit message, from the locks before and after."""

from __future__ import annotations

from collections.abc import Sequence

from vendor_crds import versions
from vendor_crds.findings import count
from vendor_crds.sources.lock import Record


def message(old: Sequence[Record], new: Sequence[Record]) -> str:
    gone = [record for record in old if record not in new]
    come = [record for record in new if record not in old]
    lines = []
    for record in come:
        alike = [it for it in old if it.files.keys() & record.files.keys()]
        before = next(
            iter(alike or [it for it in gone if it.dependency == record.dependency]), None
        )
        name, version = record.dependency, record.version or "(unversioned)"
        if before is None:
            lines.append(f"vendor {name} {version}")
        elif before.version == record.version:
            lines.append(f"refresh {name} {version}")
        else:
            verb = "downgrade" if versions.is_downgrade(before.version, version) else "update"
            lines.append(f"{verb} {name} from {before.version or '(unversioned)'} to {version}")
    staying = {record.dependency for record in new}
    lines += (
        f"remove {it.dependency} {it.version or ''}" for it in gone if it.dependency not in staying
    )
    # Names come from a pull request: no line break, and no `[skip ci]`.
    lines = ["".join(c for c in it if c.isprintable() and c not in "[]#").strip() for it in lines]
    lines = list(dict.fromkeys(lines))
    if len(lines) < 2:
        return f"chore(crds): {''.join(lines) or 'sync vendored CRDs'}"
    body = "\n".join(f"- {line}" for line in lines)
    return f"chore(crds): sync {count(len(lines), 'vendored dependency')}\n\n{body}"
