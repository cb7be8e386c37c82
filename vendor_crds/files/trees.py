"""One way to read files, whether from disk, git's index or a commit. Paths are absolute."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from vendor_crds.files import git
from vendor_crds.files.blobs import BlobReader
from vendor_crds.findings import Failure

_NEVER_SEARCHED = {".git", "node_modules"}
SYMLINK_MODE = "120000"
SUBMODULE_MODE = "160000"
_SYMLINK_HOPS = 8


def join(folder: Path, relative: str) -> Path:
    """Resolve `..` by name, so that it works the same in every tree."""
    return Path(os.path.normpath(folder / relative))


class Tree(ABC):
    @abstractmethod
    def read(self, path: Path) -> bytes | None:
        """None when there is no such file."""

    @abstractmethod
    def is_file(self, path: Path) -> bool: ...

    @abstractmethod
    def walk(self, folder: Path) -> list[Path]:
        """Every file below a folder, sorted."""

    def search(self, folder: Path, endings: tuple[str, ...]) -> list[Path]:
        """The files below a folder that have one of the endings and that git does not ignore."""
        return [path for path in self.walk(folder) if path.name.endswith(endings)]

    def preload(self, paths: Iterable[Path]) -> None:  # noqa: B027
        """A hint that these files will be read. Only a remote tree has a use for it."""


class WorkTree(Tree):
    """The disk, with `drafts` standing in for files that are about to be written."""

    def __init__(self, drafts: Mapping[Path, bytes] | None = None) -> None:
        self._drafts = drafts or {}
        self._listings: dict[Path, list[str]] = {}

    def read(self, path: Path) -> bytes | None:
        if path in self._drafts:
            return self._drafts[path]
        if not os.path.isfile(path):
            return None
        try:
            with open(path, "rb") as file:
                return file.read()
        except OSError as error:
            raise Failure(
                "unreadable", f"cannot be read: {error.strerror}", "Check its permissions.", path
            ) from None

    def is_file(self, path: Path) -> bool:
        return path in self._drafts or os.path.isfile(path)

    def walk(self, folder: Path) -> list[Path]:
        return [Path(name) for name in _walk_disk(folder)]

    def search(self, folder: Path, endings: tuple[str, ...]) -> list[Path]:
        if folder not in self._listings:
            # A folder that git lists nothing for is ignored as a whole, and was asked for by name.
            self._listings[folder] = _list_unignored(folder) or _walk_disk(folder)
        return [
            Path(name)
            for name in self._listings[folder]
            if name.endswith(endings) and os.path.isfile(name)
        ]


def _walk_disk(folder: Path) -> list[str]:
    paths: list[str] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _NEVER_SEARCHED]
        paths += (os.path.join(parent, name) for name in names)
    return sorted(paths)


def _list_unignored(folder: Path) -> list[str]:
    if root := git.find_root(folder):
        with suppress(Failure):  # Without a working git, the disk is still there to walk.
            options = ("-z", "--cached", "--others", "--exclude-standard")
            output = git.query(root, "ls-files", *options, "--", git.pathspec(root, folder))
            return sorted({os.path.join(root, name) for name in git.split_names(output)})
    return []


class GitTree(Tree):
    """A commit, or the index when `commit` is None. Use it in a `with` block."""

    def __init__(self, root: Path, commit: str | None, env: Mapping[str, str] | None = None):
        self.root = root
        self._reader = BlobReader(root, env)
        entries = git.tree_entries(root, commit, env) if commit else git.index_entries(root, env)
        self._blobs: dict[str, tuple[str, str]] = {
            os.path.join(root, name): entry
            for name, entry in entries.items()
            if entry.mode != SUBMODULE_MODE
        }
        self._names = sorted(self._blobs)

    @classmethod
    def head(cls, path: Path) -> GitTree | None:
        root = git.find_root(path)
        commit = root and git.resolve(root, "HEAD")
        return cls(root, commit) if root and commit else None

    def __enter__(self) -> GitTree:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()

    def blob_id(self, path: Path) -> str | None:
        entry = self._blobs.get(str(path))
        return entry[1] if entry else None

    def is_file(self, path: Path) -> bool:
        return str(path) in self._blobs

    def walk(self, folder: Path) -> list[Path]:
        prefix = os.path.join(folder, "")
        start = bisect_left(self._names, prefix)
        end = bisect_left(self._names, prefix + "\U0010ffff", start)
        return [Path(name) for name in self._names[start:end]]

    def read(self, path: Path) -> bytes | None:
        """Symbolic links are followed inside the tree, and never out of it."""
        for _ in range(_SYMLINK_HOPS):
            entry = self._blobs.get(str(path))
            if entry is None:
                return None
            content = self._read_blob(entry[1], path)
            if entry[0] != SYMLINK_MODE:
                return content
            path = join(path.parent, os.fsdecode(content))
        return None

    def _read_blob(self, blob_id: str, path: Path) -> bytes:
        return self._reader.read(blob_id, path.name)
