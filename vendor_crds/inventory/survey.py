"""A repository's YAML and JSON, each file read once and parsed only on demand."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from vendor_crds.files import git
from vendor_crds.files.kustomizations import MANIFEST_ENDINGS, NAMES
from vendor_crds.files.trees import Tree
from vendor_crds.findings import Failure
from vendor_crds.kube.build import Kustomization, resource_files
from vendor_crds.kube.objects import CRD_MARK

EXPORT_MARKER = ".vendor-crds-export"

_DECLARES_CRD = re.compile(rb"""kind["']?\s*:\s*["']?""" + CRD_MARK)


def repository_root(inside: Path | None = None) -> Path:
    return git.find_root(inside or Path.cwd()) or Path.cwd()


def built_from(tree: Tree, paths: Iterable[Path]) -> Iterator[Path]:
    """The files that the kustomizations at these paths build, such as an overlay's base."""
    for path in paths:
        below = [path] if tree.is_file(path) else tree.search(path, NAMES)
        for file in (it for it in below if it.name in NAMES):
            yield from (it.file for it in resource_files(tree, file, strict=False))


class Survey(Tree):
    """With `unchanged_in`, every file that is not in `changed` is read from that other survey."""

    def __init__(
        self,
        tree: Tree,
        root: Path,
        unchanged_in: Survey | None = None,
        changed: Collection[Path] = (),
    ) -> None:
        self.root = root
        self._tree = tree
        self._other = unchanged_in
        self._changed = changed
        self._contents: dict[Path, bytes | None] = {}
        self._in_chart: dict[Path, bool] = {}

    def read(self, path: Path) -> bytes | None:
        if self._other and path not in self._changed and self._tree.is_file(path):
            return self._other.read(path)
        if path not in self._contents:
            self._contents[path] = self._tree.read(path)
        return self._contents[path]

    def is_file(self, path: Path) -> bool:
        return self._tree.is_file(path)

    def walk(self, folder: Path) -> list[Path]:
        return self._tree.walk(folder)

    def search(self, folder: Path, endings: tuple[str, ...]) -> list[Path]:
        return self._tree.search(folder, endings)

    @cached_property
    def _all(self) -> list[Path]:
        return self.search(self.root, (*MANIFEST_ENDINGS, *NAMES))

    @cached_property
    def files(self) -> list[Path]:
        return [
            path
            for path in self._all
            if path.name.endswith(MANIFEST_ENDINGS) and path.name not in NAMES
        ]

    @cached_property
    def kustomization_files(self) -> list[Path]:
        return [path for path in self._all if path.name in NAMES]

    def kustomizations_mentioning(self, words: Iterable[str]) -> list[Kustomization]:
        """Those that cannot be read are passed over."""
        alternatives = b"|".join(re.escape(word.encode(errors="replace")) for word in set(words))
        mentions, found = re.compile(alternatives or rb"(?!)"), []
        for file in self.kustomization_files:
            if mentions.search(self.read(file) or b""):
                with suppress(Failure):
                    found.append(Kustomization.read(self, file))
        return found

    def mentions_crd(self, path: Path) -> bool:
        data = self.read(path) or b""
        return CRD_MARK in data and _DECLARES_CRD.search(data) is not None

    def is_chart_template(self, path: Path) -> bool:
        folder = path.parent
        if folder not in self._in_chart:
            templates = (it for it in path.parents if it.name == "templates")
            self._in_chart[folder] = any(self.is_file(it.parent / "Chart.yaml") for it in templates)
        return self._in_chart[folder]
