"""The repository's files that a build of some folder could read."""

from __future__ import annotations

import posixpath
import re

from vendor_crds.artifacts.artifact import SUBMODULE_MARK, join
from vendor_crds.artifacts.checkout import Checkout
from vendor_crds.artifacts.sourceignore import IGNORE_FILE
from vendor_crds.files.kustomizations import MANIFEST_ENDINGS, NAMES
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import texts_in
from vendor_crds.model.gaps import Reads

_WORD = re.compile(r"""[^\s"',\[\]{}]+""")
_JSONNET = (".jsonnet", ".libsonnet")
_ENDINGS = (*MANIFEST_ENDINGS, *NAMES, *_JSONNET, ".tgz", SUBMODULE_MARK, IGNORE_FILE)
# These can name files outside their folder: bases, patches, and `file://` dependencies.
_REFERRING = (*NAMES, "Chart.yaml", "requirements.yaml")


def may_be_built(name: str) -> bool:
    """Whether a file looks like a manifest or a part of a chart."""
    return name.endswith((*_ENDINGS, ".tpl")) and not name.startswith(".github/")


def possible_files(checkout: Checkout, *paths: str) -> Reads:
    files = PossibleFiles(checkout)
    for path in paths:
        files.add(path)
    return Reads(checkout.identities(files.names))


class PossibleFiles:
    def __init__(self, checkout: Checkout) -> None:
        self._artifact = checkout.artifact
        self._visited: set[str] = set()
        self.names: set[str] = set()

    def add(self, path: str) -> list[str]:
        """Take in a file or a folder, and what that refers to. Gives the names that are new."""
        added, waiting = [], [path]
        for current in waiting:
            if current not in self._visited:
                self._visited.add(current)
                for name in self._inputs_at(current):
                    if name not in self.names:
                        self.names.add(name)
                        added.append(name)
                        waiting += self._named_by(name)
        return added

    def read(self, name: str) -> bytes:
        return self._artifact.read(name) or b""

    def _inputs_at(self, path: str) -> list[str]:
        artifact = self._artifact
        below = [name for name in artifact.below(path) if not name.startswith(".github/")]
        charts = tuple(name[: -len("Chart.yaml")] for name in below if is_chart(name))
        names = [name for name in below if name.endswith(_ENDINGS) or name.startswith(charts)]
        if path in artifact.files:
            names.append(path)
        # The folders above may hide it from Flux, or be a submodule that holds it.
        marks = (SUBMODULE_MARK, IGNORE_FILE) if names else (SUBMODULE_MARK,)
        while path.strip("/"):
            path = posixpath.dirname(path)
            names += filter(artifact.files.__contains__, (join(path, mark) for mark in marks))
        return names

    def _named_by(self, name: str) -> list[str]:
        """Any text in a kustomization or a Chart.yaml may be a path. "" stands for any file."""
        folder, base = posixpath.split(name)
        if base.endswith(_JSONNET):
            return [""]
        if base not in _REFERRING:
            return []
        content = self.read(name)
        try:
            texts = list(texts_in(yamlio.load_first(content)))
        except Failure:
            texts = _WORD.findall(content.decode(errors="replace"))
        # A generator's file may be written `KEY=PATH`.
        paths = (text.removeprefix("file://").rpartition("=")[2] for text in texts)
        return [join(folder, path) for path in paths if path and "\n" not in path]


def is_chart(name: str) -> bool:
    return posixpath.basename(name) == "Chart.yaml"
