"""What a kustomization builds: followed by hand when that is exact, else by the real Kustomize."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from vendor_crds import programs
from vendor_crds.files.kustomizations import is_remote, kustomization_in
from vendor_crds.files.trees import Tree, join
from vendor_crds.findings import Failure, located
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import JsonObject, map_at, texts_at

_PLAIN_KEYS = {"apiVersion", "kind", "metadata", "resources", "bases"}
_BUILD_SECONDS = 300


@lru_cache(maxsize=16_384)
def _body(data: bytes) -> JsonObject:
    return map_at(yamlio.load_first(data))


class Kustomization(NamedTuple):
    file: Path
    body: JsonObject

    @classmethod
    def read(cls, tree: Tree, file: Path) -> Kustomization:
        with located(file):
            return cls(file, _body(tree.read(file) or b""))

    @property
    def entries(self) -> list[str]:
        keys = ("resources", "bases", "components")
        return [entry for key in keys for entry in texts_at(self.body, key)]

    @property
    def local_paths(self) -> list[Path]:
        return [join(self.file.parent, entry) for entry in self.entries if not is_remote(entry)]

    @property
    def transformations(self) -> set[str]:
        """The keys that make it more than a list of resources."""
        return {key for key, value in self.body.items() if value and key not in _PLAIN_KEYS}


class Member(NamedTuple):
    """A file in a build, with the kustomizations that lead to it, outermost first."""

    file: Path
    via: tuple[Kustomization, ...]


def members(tree: Tree, file: Path, *, strict: bool = True) -> Iterator[Member]:
    """The local files in build order, existing or not. A kustomization is a member of itself.

    Unless `strict`, a kustomization that cannot be read contributes nothing.
    """
    seen: set[Path] = set()

    def visit(file: Path, via: tuple[Kustomization, ...]) -> Iterator[Member]:
        seen.add(file)
        with suppress(*(() if strict else (Failure,))):
            via = (*via, Kustomization.read(tree, file))
            yield Member(file, via)
            for path in via[-1].local_paths:
                nested = None if tree.is_file(path) else kustomization_in(tree, path)
                if nested is None:
                    yield Member(path, via)
                elif nested not in seen:
                    yield from visit(nested, via)

    return visit(file, ())


def resource_files(tree: Tree, file: Path, *, strict: bool = True) -> list[Member]:
    found = members(tree, file, strict=strict)
    return [member for member in found if member.file != member.via[-1].file]


def run_kustomize(folder: Path, *, because: str, confined: bool) -> bytes:
    """Flux lets a kustomization read files above its folder; `confined` does not."""
    if shutil.which("kustomize"):
        argv = ["kustomize", "build"]
    elif shutil.which("kubectl"):
        argv = ["kubectl", "kustomize"]
    else:
        raise Failure(
            "program-missing",
            f"the kustomization uses {because}, which only Kustomize can build",
            "Put kustomize or kubectl on the PATH.",
        )
    if not confined:
        argv.append("--load-restrictor=LoadRestrictionsNone")
    try:
        result = programs.run([*argv, str(folder)], timeout=_BUILD_SECONDS)
    except TimeoutError as error:
        raise Failure("render-failed", str(error)) from None
    if result.status:
        remedy = "Correct the kustomization, or name the plain CRD files instead."
        raise Failure("render-failed", f"Kustomize failed:\n{result.errors}", remedy)
    return result.output
