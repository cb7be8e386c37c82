"""The user's repository at one revision, as the files that a push would hand to Flux."""

from __future__ import annotations

import os
import posixpath
import stat
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from vendor_crds.artifacts.artifact import SUBMODULE_MARK, Artifact, File
from vendor_crds.artifacts.links import Listing, with_links_resolved
from vendor_crds.artifacts.remotes import remotes_of
from vendor_crds.files import git
from vendor_crds.files.kustomizations import MANIFEST_ENDINGS, NAMES
from vendor_crds.files.trees import SUBMODULE_MODE, GitTree, Tree, WorkTree
from vendor_crds.findings import Failure


class Checkout(Tree):
    """It holds only what is inside the repository, so no path and no link leads out of it."""

    def __init__(self, root: Path, listing: Listing, load: Callable[[str], bytes | None]) -> None:
        self.root = root
        self._prefix = os.path.join(root, "")
        self._load = load
        self._contents: dict[str, bytes | None] = {}
        self._listing = listing

    @cached_property
    def _targets(self) -> dict[str, str]:
        return with_links_resolved(self._listing)

    def without(self, is_excluded: Callable[[str], bool], named: Sequence[str] = ()) -> Checkout:
        """A .sourceignore always stays, since it decides what Flux gets of the other files.

        So does a file or folder that the user `named`, if all of it would go.
        """
        listing = {
            name: link
            for name, link in self._listing.items()
            if not is_excluded(name) or posixpath.basename(name) == ".sourceignore"
        }
        for path in named:
            below = [name for name in self._listing if f"{name}/".startswith(f"{path}/")]
            if not any(name in listing for name in below):
                listing |= {name: self._listing[name] for name in below}
        return (
            self if len(listing) == len(self._listing) else Checkout(self.root, listing, self._load)
        )

    @cached_property
    def artifact(self) -> Artifact:
        root = self.root
        return Artifact({name: File(self, root / target) for name, target in self._targets.items()})

    @cached_property
    def manifests(self) -> list[str]:
        """The files that may hold objects. A file that links lead to is named once."""
        return [
            name
            for name in self.artifact.names
            if name.endswith(MANIFEST_ENDINGS)
            and self._targets[name] == name
            and posixpath.basename(name) not in NAMES
        ]

    @cached_property
    def kustomizations(self) -> list[str]:
        names = (name for name in self.artifact.names if self._targets[name] == name)
        return [name for name in names if posixpath.basename(name) in NAMES]

    @cached_property
    def remotes(self) -> frozenset[str]:
        return remotes_of(self.root)

    def real_name(self, name: str) -> str:
        """A file's or a kustomization folder's name, with links resolved."""
        if own := self.artifact.kustomizations_in(name):
            return posixpath.dirname(self._targets[own[0]])
        return self._targets.get(name, name)

    def name_of(self, path: Path) -> str:
        return "" if path == self.root else str(path).removeprefix(self._prefix)

    def read(self, path: Path) -> bytes | None:
        return self.read_name(self.name_of(path))

    def read_name(self, name: str) -> bytes | None:
        target = self._targets.get(name)
        if target is None:
            return None
        if target not in self._contents:
            self._contents[target] = self._load(target)
        return self._contents[target]

    def is_file(self, path: Path) -> bool:
        return self.name_of(path) in self._targets

    def walk(self, folder: Path) -> list[Path]:
        return [self.root / name for name in self.artifact.below(self.name_of(folder))]


def working_tree(
    root: Path,
    named: Sequence[Path] = (),
    drafts: Mapping[Path, bytes | None] | None = None,
) -> Checkout:
    """What git does not ignore, and the paths that the user `named`.

    `drafts` stand in for files that are about to be written, or deleted.
    """
    listing, contents = _git_listing(root) or (_disk_listing(root, _walk(root, root)), {})
    for path in named:
        if path != root:
            below = _walk(root, path) if path.is_dir() else [path.relative_to(root).as_posix()]
            # Inside a folder that git knows, what it ignores stays out.
            if not any(name in listing for name in below):
                listing |= _disk_listing(root, below)
    for path, draft in (drafts or {}).items():
        if path.is_relative_to(root):
            name = path.relative_to(root).as_posix()
            listing.pop(name, None)
            if draft is not None:
                listing[name], contents[name] = None, draft
    disk = WorkTree()

    def load(name: str) -> bytes | None:
        known = contents.get(name)
        if isinstance(known, str):
            return git.query(root, "cat-file", "blob", known)
        return disk.read(root / name) if known is None else known

    return Checkout(root, listing, load)


def revision(tree: GitTree, commit: str, head: Checkout) -> Checkout:
    """Files that have not changed since are read from `head`, so that they are read once."""
    changed = {head.name_of(path) for path in git.changed_since(tree.root, commit)}
    marks = {
        f"{name}/{SUBMODULE_MARK}": pinned.encode() for name, pinned in tree.submodules.items()
    }
    listing = tree.listing() | dict.fromkeys(marks)

    def load(name: str) -> bytes | None:
        if name in marks:
            return marks[name]
        unchanged = None if name in changed else head.read_name(name)
        return tree.read(tree.root / name) if unchanged is None else unchanged

    return Checkout(tree.root, listing, load)


def _git_listing(root: Path) -> tuple[Listing, dict[str, bytes | str]] | None:
    """With the content, or the blob, of each entry that is not on disk. None outside git."""
    if git.find_root(root) != root:
        return None
    try:
        tracked = git.split_names(git.query(root, "ls-files", "-z", "-t", "--stage"))
        others = git.split_names(git.query(root, "ls-files", "-z", "-o", "--exclude-standard"))
    except Failure:
        return None  # Without a working git, the disk is still there to walk.
    contents: dict[str, bytes | str] = {}
    on_disk = others
    for row in tracked:
        facts, _, name = row.partition("\t")
        flag, mode, object_id, _ = facts.split()
        if mode == SUBMODULE_MODE:
            contents[f"{name}/{SUBMODULE_MARK}"] = object_id.encode()
        elif flag == "S" and not os.path.lexists(root / name):
            contents[name] = object_id  # A sparse checkout hides it, but Flux gets it.
        else:
            on_disk.append(name)
    return _disk_listing(root, on_disk) | dict.fromkeys(contents), contents


def _walk(root: Path, folder: Path) -> list[str]:
    start = len(os.path.join(root, ""))
    found: list[str] = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in (".git", "node_modules")]
        found += (os.path.join(parent, name)[start:] for name in (*files, *folders))
    return found


def _disk_listing(root: Path, names: Iterable[str]) -> Listing:
    listing: Listing = {}
    for name in names:
        path = os.path.join(root, name)
        with suppress(FileNotFoundError, NotADirectoryError):
            mode = os.lstat(path).st_mode
            if stat.S_ISREG(mode):
                listing[name] = None
            elif stat.S_ISLNK(mode):
                listing[name] = os.readlink(path)
    # Git may still list the files of a folder that has been replaced by a link.
    linked = tuple(f"{name}/" for name, link in listing.items() if link is not None)
    return {name: link for name, link in listing.items() if not name.startswith(linked)}
