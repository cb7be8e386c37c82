"""Where vendored files go, and the guarantee that it is inside `vendor/`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from vendor_crds import versions
from vendor_crds.fetch.address import Address
from vendor_crds.files import git
from vendor_crds.files.digest import sha256
from vendor_crds.files.kustomizations import NAMES, VENDOR
from vendor_crds.files.trees import join
from vendor_crds.findings import Failure, shown
from vendor_crds.sources.lock import LOCK_NAME

_LONGEST_NAME = 200


def repository_root(folder: Path) -> Path:
    """Outside git, the current folder stands in for it, if `folder` is inside that."""
    if root := git.find_root(folder):
        return root
    return Path.cwd() if folder.is_relative_to(Path.cwd()) else folder


def entry_for(kustomization: Path, path: Path) -> str:
    return f"./{path.relative_to(kustomization.parent).as_posix()}"


def vendored_path(kustomization: Path, entry: str) -> Path:
    """The file that the user named for a source."""
    path, vendor = join(kustomization.parent, entry), kustomization.parent / VENDOR
    remedy = "Name a file below ./vendor/, or remove the entry and let sync choose one."
    if vendor not in path.parents:
        raise Failure("path-unsafe", f"the entry `{entry}` is outside vendor/", remedy)
    parts = [part.lower() for part in path.relative_to(vendor).parts]
    reserved = {".git", ".gitattributes", ".gitignore", LOCK_NAME, *map(str.lower, NAMES)}
    if reserved.intersection(parts) or "\\" in entry or not entry.isprintable():
        raise Failure("path-unsafe", f"the entry `{entry}` has a reserved name", remedy)
    return path


def require_plain(kustomization: Path, path: Path) -> None:
    """Refuse a path with a symbolic link in it, which could lead anywhere, or with an obstacle."""
    for step in (path, *path.parents):
        if step == kustomization.parent:
            return
        if os.path.islink(step):
            remedy = "Replace it with a real file or folder."
            raise Failure("path-unsafe", f"{shown(step)} is a symbolic link", remedy)
        needs_folder = step != path
        if os.path.exists(step) and os.path.isdir(step) != needs_folder:
            cause = f"{shown(step)} is in the way of the vendored file {shown(path)}"
            raise Failure("path-unsafe", cause, "Move it, or name another path.")


def named_by_renovate(address: Address, comment: str) -> Address:
    """The address, named after its Renovate `depName` if it is on no forge that gives a name."""
    named = re.search(r"\bdepName=([\w.-]+/[\w.-]+)(?!\S)", comment)
    if address.on_forge or address.kind not in ("file", "archive") or not named:
        return address
    return address._replace(dependency=named[1], folder=named[1].replace("/", "_"))


def default_folder(kustomization: Path, address: Address) -> Path:
    return kustomization.parent / VENDOR / _safe(address.folder)


def default_names(address: Address) -> list[str]:
    """The file's own name without its version, then with more and more of its folders."""
    number = versions.number_in(address.version or "") or address.version
    segments = unquote(urlsplit(address.location).path).strip("/").split("/")
    if number and not address.floating:
        segments = [re.sub(rf"[-_.]?v?{re.escape(number)}(\.\d+)*", "", part) for part in segments]
    name = segments[-1]
    stem, ending = os.path.splitext(name)
    if ending not in (".yaml", ".yml", ".json"):
        stem, ending = ("", name) if name in (".yaml", ".yml", ".json") else (name, ".yaml")
    stem = stem.strip("-_.") or "crds"
    folders = [part for part in segments[:-1] if part]
    stems = [
        "_".join([*folders[len(folders) - depth :], stem]) for depth in range(len(folders) + 1)
    ]
    return [stem + ending for stem in stems if stem != "kustomization"] or [f"crds{ending}"]


class Allocator:
    """Hands out paths that differ even where the file system ignores case."""

    def __init__(self, taken: Iterable[Path]) -> None:
        self._taken = {str(path).lower() for path in taken}

    def allocate(self, folder: Path, names: list[str]) -> Path:
        stem, ending = os.path.splitext(names[0])
        numbered = (f"{stem}-{number}{ending}" for number in range(2, len(self._taken) + 3))
        for candidates in (names, numbered):
            for name in candidates:
                path = folder / _safe(name)
                if str(path).lower() not in self._taken and path.name not in NAMES:
                    self._taken.add(str(path).lower())
                    return path
        raise AssertionError("there are more numbers than paths")


def _safe(name: str) -> str:
    name = re.sub(r"[^A-Za-z0-9._-]", "-", name).lstrip(".") or "source"
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[: _LONGEST_NAME - 20]}-{sha256(name.encode())[:8]}.yaml"
