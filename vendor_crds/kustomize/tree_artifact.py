"""An artifact that asks a tree for each name, for a build of one folder that lists no others."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from vendor_crds.artifacts.artifact import Artifact, File
from vendor_crds.files import git
from vendor_crds.files.trees import Tree
from vendor_crds.kube.objects import Origin
from vendor_crds.kustomize.references import Place


def place_in(tree: Tree, root: Path, folder: Path) -> Place:
    """A folder to build. Nothing outside `root` is within the build's reach."""
    name = "" if folder == root else folder.relative_to(root).as_posix()
    return Place(_TreeArtifact(tree, root), name, Origin())


def place_on_disk(tree: Tree, folder: Path) -> Place:
    """Unlike a cluster's build, it may read what git ignores, and a submodule's files.

    Outside git there is no repository to keep it in.
    """
    return place_in(tree, git.find_root(folder) or Path(folder.anchor), folder)


class _TreeArtifact(Artifact):
    def __init__(self, tree: Tree, root: Path) -> None:
        self.files = self._files = _Files(tree, root)

    def below(self, folder: str) -> list[str]:
        return self._files.below(folder)

    def is_folder(self, name: str) -> bool:
        return bool(self.kustomizations_in(name) or self.below(name))


class _Files(Mapping[str, File]):
    def __init__(self, tree: Tree, root: Path) -> None:
        self._tree = tree
        self._root = root
        self._real_root = os.path.realpath(root)
        self._found: dict[str, File | None] = {}

    def __getitem__(self, name: str) -> File:
        if name not in self._found:
            path = self._root / name
            is_file = self._is_inside(name) and self._tree.is_file(path)
            self._found[name] = File(self._tree, path) if is_file else None
        file = self._found[name]
        if file is None:
            raise KeyError(name)
        return file

    def __iter__(self) -> Iterator[str]:
        return iter(self.below(""))

    def __len__(self) -> int:
        return len(self.below(""))

    def below(self, folder: str) -> list[str]:
        paths = self._tree.walk(self._root / folder) if self._is_inside(folder) else []
        names = (path.relative_to(self._root).as_posix() for path in paths)
        return [name for name in names if name in self]

    def _is_inside(self, name: str) -> bool:
        """Neither the name nor a symbolic link on its way may lead out."""
        if name.split("/")[0] == ".." or name.startswith("/") or "\0" in name:
            return False
        return Path(os.path.realpath(self._root / name)).is_relative_to(self._real_root)
