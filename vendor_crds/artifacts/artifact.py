"""An artifact, in Flux's sense: the files that a source hands to a build.

Names are relative POSIX paths, and "" is the top folder. A build can read only what is listed here,
so nothing outside a source is within its reach.
"""

from __future__ import annotations

import posixpath
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from vendor_crds.files.kustomizations import NAMES
from vendor_crds.files.trees import Tree

# A submodule stands as one file of this name, which holds its commit.
SUBMODULE_MARK = ".git-submodule"


class File(NamedTuple):
    tree: Tree
    path: Path
    # Where a downloaded file came from, for messages. Empty for a file of the user's checkout.
    address: str = ""
    # The files that it was merged or extracted from.
    made_from: tuple[File, ...] = ()

    @property
    def checkout_paths(self) -> list[Path]:
        """The user's files that decide its content."""
        if not self.address:
            return [self.path]
        return [path for file in self.made_from for path in file.checkout_paths]


class LazyFiles(Mapping[str, File]):
    """Makes each `File` on demand, since a build reads few of a large repository's files."""

    def __init__(self, names: Collection[str], make: Callable[[str], File]) -> None:
        self._names, self._make = names, make

    def __getitem__(self, name: str) -> File:
        if name not in self._names:
            raise KeyError(name)
        return self._make(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def join(folder: str, relative: str) -> str:
    """A name that leads out of the artifact starts with `..` or `/`, and so names no file."""
    name = posixpath.normpath(posixpath.join(folder, relative))
    return "" if name == "." else name


class Artifact:
    """Symbolic links are resolved already: `files` holds their targets under the links' names.

    `linked` are those names. Kustomize and Argo CD follow links, but Flux's artifacts hold none.
    """

    def __init__(self, files: Mapping[str, File], linked: Collection[str] = ()) -> None:
        self.files, self.linked = files, linked
        self.names = sorted(files)

    def read(self, name: str) -> bytes | None:
        file = self.files.get(name)
        return file.tree.read(file.path) if file else None

    def below(self, folder: str) -> list[str]:
        """Every file in a folder and its subfolders, sorted."""
        return self.starting_with(f"{folder}/" if folder else "")

    def starting_with(self, prefix: str) -> list[str]:
        return self.names[slice(*self._span(prefix))]

    def is_folder(self, name: str) -> bool:
        start, end = self._span(f"{name}/" if name else "")
        return start < end

    def _span(self, prefix: str) -> tuple[int, int]:
        start = bisect_left(self.names, prefix)
        return start, bisect_left(self.names, prefix + "\U0010ffff", start)

    def without(self, names: Collection[str]) -> Artifact:
        if not names:
            return self
        return Artifact(LazyFiles(set(self.names).difference(names), self.files.__getitem__))

    def kustomizations_in(self, folder: str) -> list[str]:
        candidates = (posixpath.join(folder, name) for name in NAMES)
        return [name for name in candidates if name in self.files]

    def preload(self, names: Iterable[str]) -> None:
        """Announce reads, so that a remote repository is asked once for all of them."""
        by_tree = defaultdict(list)
        for name in names:
            if file := self.files.get(name):
                by_tree[file.tree].append(file.path)
        for tree, paths in by_tree.items():
            tree.preload(paths)
