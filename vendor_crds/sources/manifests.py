"""Reading the objects that files hold, as they are written."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from vendor_crds.files.trees import Tree
from vendor_crds.kube.objects import KubeObject, readable_objects


def find_objects(tree: Tree, files: Iterable[Path], *marks: bytes) -> Iterator[KubeObject]:
    for file in files:
        data = tree.read(file) or b""
        if any(mark in data for mark in marks):
            yield from readable_objects(data, file, *marks)
