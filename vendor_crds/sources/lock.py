"""The lock in each folder of vendored files. docs/lock.md describes its format."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vendor_crds.files.digest import sha256
from vendor_crds.files.kustomizations import VENDOR, kustomization_in
from vendor_crds.files.trees import Tree
from vendor_crds.findings import Failure
from vendor_crds.kube.values import Json, JsonObject

LOCK_NAME = "vendor-crds.lock"
FORMAT = 1
# In `resolved`, these start the key of each address that upstream's kustomization refers to.
PINNED_PART = "part:"
FLOATING_PART = "floating-part:"


def with_lf(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n")


def same_text(left: bytes, right: bytes | None) -> bool:
    """Equal apart from line ends, which git converts on checkout."""
    return right is not None and (left == right or with_lf(left) == with_lf(right))


class LockedFile(NamedTuple):
    sha256: str
    # Each CRD's name, with its served versions.
    crds: Mapping[str, Sequence[str]]
    others: Sequence[str] = ()
    # The digest with CRLF turned to LF, when upstream itself has CRLF.
    sha256_lf: str = ""

    def matches(self, content: bytes) -> bool:
        """Whether this is the locked content. Line ends may differ, since git converts them."""
        if sha256(content) == self.sha256:
            return True
        return sha256(with_lf(content)) == (self.sha256_lf or self.sha256)


class Record(NamedTuple):
    """One source, as it was when it was last fetched."""

    address: str
    options: Sequence[str]
    # What else decided its bytes: a HelmRelease's chart, the digests of values files.
    inputs: Mapping[str, str]
    resolved: Mapping[str, str]
    dependency: str
    version: str | None
    files: Mapping[Path, LockedFile]

    @property
    def origin(self) -> str:
        """The address that was fetched: for a `helmrelease:` source, that of the chart."""
        return self.inputs.get("chart", self.address)

    @property
    def lock(self) -> Path:
        return min(self.files).parent / LOCK_NAME

    @property
    def crds(self) -> dict[str, Sequence[str]]:
        return {name: served for file in self.files.values() for name, served in file.crds.items()}


def changed_parts(locked: Mapping[str, str], served: Mapping[str, str], prefix: str) -> str:
    """Lines on each part that now resolves to something else. Empty if none does."""
    return "\n".join(
        f"{key.removeprefix(prefix)}\nlocked {locked[key]}\nserved {served[key]}"
        for key in sorted(locked.keys() & served.keys())
        if key.startswith(prefix) and locked[key] != served[key]
    )


def locks_of(tree: Tree, kustomization: Path) -> list[Path]:
    vendor = kustomization.parent / VENDOR
    return [
        path
        for path in tree.walk(vendor)
        # Deeper down, a `vendor` folder belongs to a kustomization of its own.
        if path.name == LOCK_NAME and not _belongs_to_nested(tree, vendor, path)
    ]


def readable_records(tree: Tree, kustomization: Path) -> list[Record]:
    """The records in all of a kustomization's locks. A damaged lock is left out."""
    records = []
    for lock in locks_of(tree, kustomization):
        with suppress(Failure):
            records += read_lock(lock, tree.read(lock) or b"")
    return records


def _belongs_to_nested(tree: Tree, vendor: Path, lock: Path) -> bool:
    inner = (
        folder for folder in lock.parents if folder.name == VENDOR and vendor in folder.parents
    )
    return any(kustomization_in(tree, folder.parent) for folder in inner)


def read_lock(file: Path, data: bytes) -> list[Record]:
    try:
        lock = json.loads(data)
        number = _typed(lock, dict)["format"]
        if type(number) is int and number > FORMAT:
            cause = f"the lock has format {number}, and this version reads up to {FORMAT}"
            raise Failure("lock-invalid", cause, "Upgrade vendor-crds.", file)
        if type(number) is not int or number != FORMAT:
            raise ValueError("its format is unknown")
        records = [
            _record(file.parent, _typed(entry, dict)) for entry in _typed(lock["sources"], list)
        ]
        paths = [path for record in records for path in record.files]
        if len(paths) != len(set(paths)):
            raise ValueError("it names a file twice")
    except (ValueError, KeyError, RecursionError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        if re.search(rb"(?m)^<{7}", data):
            problem = "it holds merge markers"
        raise Failure(
            "lock-invalid",
            f"the lock is damaged: {problem}",
            "Restore it from git, or delete it and run `vendor-crds sync`.",
            file,
            getattr(error, "lineno", None),
        ) from None
    return records


def _typed(value: Json, kind: type) -> Json:
    if not isinstance(value, kind):
        raise ValueError(f"{json.dumps(value)[:40]} stands where a {kind.__name__} belongs")
    return value


def _texts(value: Json) -> list[str]:
    return [_typed(item, str) for item in _typed(value, list)]


def _text_map(value: Json) -> dict[str, str]:
    return {key: _typed(item, str) for key, item in _typed(value, dict).items()}


def _record(folder: Path, entry: JsonObject) -> Record:
    files = {}
    for name, facts in _typed(entry["files"], dict).items():
        # sync deletes what a lock names, so a name must not be able to leave the folder.
        if (
            re.search(r"[/\\]", name)
            or name in ("", ".", "..", LOCK_NAME)
            or not name.isprintable()
        ):
            raise ValueError(f"`{name}` is no file in its folder")
        if not re.fullmatch("[0-9a-f]{64}", _typed(_typed(facts, dict)["sha256"], str)):
            raise ValueError(f"`{name}` has no SHA-256")
        files[folder / name] = LockedFile(
            facts["sha256"],
            {crd: _texts(served) for crd, served in _typed(facts["crds"], dict).items()},
            _texts(facts.get("others", [])),
            _typed(facts.get("sha256_lf", ""), str),
        )
    if not files:
        raise ValueError("a source has no files")
    version = entry["version"]
    return Record(
        _typed(entry["address"], str),
        _texts(entry["options"]),
        _text_map(entry.get("inputs", {})),
        _text_map(entry["resolved"]),
        _typed(entry["dependency"], str),
        version if version is None else _typed(version, str),
        files,
    )


def render_lock(records: Iterable[Record]) -> bytes:
    # Ordered by file rather than address, so that a bump moves nothing and branches merge.
    sources = [_entry(record) for record in sorted(records, key=lambda record: min(record.files))]
    text = json.dumps({"format": FORMAT, "sources": sources}, indent=2, sort_keys=True)
    return f"{text}\n".encode()


def _entry(record: Record) -> JsonObject:
    entry = record._asdict()
    entry["files"] = {
        path.name: {key: value for key, value in file._asdict().items() if value or key == "crds"}
        for path, file in record.files.items()
    }
    if not record.inputs:
        del entry["inputs"]
    return entry
