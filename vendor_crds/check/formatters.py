"""Telling a formatter's edit of a vendored file from a person's."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from vendor_crds.files.trees import GitTree, Tree
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio

_OWN_CONFIGS = (".prettierrc", ".prettierrc.yaml", ".prettierrc.json", ".yamlfmt", ".yamlfmt.yaml")
_SHARED_CONFIGS = (".pre-commit-config.yaml", "package.json", "lefthook.yml", ".lefthook.yaml")
_FORMATTERS = re.compile(rb"prettier|yamlfmt|yamlfix|end-of-file|trailing-whitespace|pretty-format")


def is_likely_formatted(tree: Tree, path: Path) -> bool:
    """Whether an edited file still means what it did in the last commit.

    If the edit is committed too, having a formatter configured counts as yes.
    """
    now, before = tree.read(path) or b"", None
    with suppress(Failure):
        if head := GitTree.head(path.parent):
            with head:
                before = head.read(path)
        if before is not None and before != now:
            return _meaning(before) == _meaning(now)
    return any(
        any(tree.is_file(folder / name) for name in _OWN_CONFIGS)
        or any(_FORMATTERS.search(tree.read(folder / name) or b"") for name in _SHARED_CONFIGS)
        for folder in path.parents
    )


def _meaning(data: bytes) -> object:
    return [
        yamlio.load(document)
        for document in yamlio.split(re.sub(rb"(?<![ \t])[ \t]+\n", b"\n", data))
    ]
