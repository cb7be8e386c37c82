"""The user's repository at one revision, as the files that a push would hand to Flux."""

from __future__ import annotations

import os
import posixpath
import stat
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from vendor_crds.artifacts.artifact import SUBMODULE_MARK, Artifact, File, LazyFiles
from vendor_crds.artifacts.git_contents import GitContents
from vendor_crds.artifacts.links import Listing, with_links_resolved
from vendor_crds.artifacts.next_commit import read_next_commit
from vendor_crds.artifacts.remotes import remotes_of, repository_name
from vendor_crds.artifacts.sourceignore import IGNORE_FILE
from vendor_crds.files import git
from vendor_crds.files.digest import blob_id_of, sha256
from vendor_crds.files.kustomizations import MANIFEST_ENDINGS, NAMES
from vendor_crds.files.trees import SUBMODULE_MODE, SYMLINK_MODE, Tree, WorkTree
from vendor_crds.findings import Failure
from vendor_crds.kube.values import digest


class Checkout(Tree):
    """A revision's files by name. No path and no link leads out of the repository."""

    def __init__(
        self,
        root: Path,
        listing: Listing,
        load: Callable[[str], bytes | None],
        blob_ids: Mapping[str, str] = {},
        address: str = "",
    ) -> None:
        """`blob_ids` are those of the files that git has stored.

        With an `address`, it is a download, and `root` is not on the disk.
        """
        self.root, self.address, self.blob_ids = root, address, blob_ids
        self._prefix = os.path.join(root, "")
        self._load = load
        self._contents: dict[str, bytes | None] = {}
        self._listing = listing
        self._listings: dict[str, str] = {}

    @cached_property
    def _targets(self) -> dict[str, str]:
        return with_links_resolved(self._listing)

    def without(self, is_excluded: Callable[[str], bool], named: Sequence[str] = ()) -> Checkout:
        """The same revision without the excluded files.

        A .sourceignore always stays, since it decides what Flux gets of the other files. So does
        a file or folder that the user `named`, if all of it would go.
        """
        listing = {
            name: link
            for name, link in self._listing.items()
            if not is_excluded(name) or posixpath.basename(name) == IGNORE_FILE
        }
        for path in named:
            below = [name for name in self._listing if f"{name}/".startswith(f"{path}/")]
            if not any(name in listing for name in below):
                listing |= {name: self._listing[name] for name in below}
        return (
            self
            if len(listing) == len(self._listing)
            else Checkout(self.root, listing, self._load, self.blob_ids, self.address)
        )

    def with_contents(self, contents: Mapping[Path, bytes]) -> Checkout:
        """The same revision, with other bytes in some of its files."""
        named = {self.name_of(path): content for path, content in contents.items()}
        stored = {name: one for name, one in self.blob_ids.items() if name not in named}
        return Checkout(
            self.root, self._listing, lambda name: named.get(name) or self._load(name), stored
        )

    @cached_property
    def artifact(self) -> Artifact:
        targets = self._targets
        files = LazyFiles(targets, lambda name: File(self, self.root / targets[name]))
        return Artifact(files, [name for name, target in targets.items() if name != target])

    @cached_property
    def manifests(self) -> list[str]:
        """The files that may hold objects. A file that links lead to is named once."""
        return [
            name
            for name in self.artifact.names
            if name.endswith(MANIFEST_ENDINGS)
            and self._targets[name] == name
            and name.rpartition("/")[2] not in NAMES
        ]

    @cached_property
    def kustomizations(self) -> list[str]:
        names = (name for name in self.artifact.names if self._targets[name] == name)
        return [name for name in names if name.rpartition("/")[2] in NAMES]

    @cached_property
    def remotes(self) -> frozenset[str]:
        return frozenset([repository_name(self.address)]) if self.address else remotes_of(self.root)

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

    def identity(self, name: str) -> str:
        """What tells a file's content from any other, mostly without reading it."""
        target = self._targets.get(name)
        if target is None:
            return ""
        return self.blob_ids.get(target) or blob_id_of(self.read_name(name) or b"", self._id_length)

    def identities(self, names: Iterable[str]) -> dict[str, str]:
        return {name: self.identity(name) for name in names}

    @cached_property
    def _id_length(self) -> int:
        return len(next(iter(self.blob_ids.values()), "0" * 40))

    def listing_at(self, start: str) -> str:
        """A digest of the names that start so, and of all that decides which of them Flux gets."""
        if start not in self._listings:
            names = "\0".join([self._filters, *self.artifact.starting_with(start)])
            self._listings[start] = sha256(names.encode(errors="surrogateescape"))
        return self._listings[start]

    @cached_property
    def _filters(self) -> str:
        ignore_files = (name for name in self._targets if name.endswith(IGNORE_FILE))
        links = [(name, link) for name, link in self._listing.items() if link is not None]
        return digest(self.identities(ignore_files), sorted(links))

    def is_file(self, path: Path) -> bool:
        return self.name_of(path) in self._targets

    def walk(self, folder: Path) -> list[Path]:
        return [self.root / name for name in self.artifact.below(self.name_of(folder))]


def working_tree(
    root: Path,
    named: Sequence[Path] = (),
    drafts: Mapping[Path, bytes | None] | None = None,
) -> Checkout:
    """What committing all of the user's work would store, and the paths that the user `named`.

    `drafts` stand in for files that are about to be written, or deleted.
    """
    if not _is_repository(root):
        return of_entries(GitContents(root), {}, named, _walk(root, root), drafts)
    work = read_next_commit(root)
    return of_entries(GitContents(root, work.edited), work.entries, named, work.unreadable, drafts)


def committed(root: Path, commit: str) -> Checkout:
    return of_entries(GitContents(root), git.tree_entries(root, commit))


def of_entries(
    contents: GitContents,
    entries: git.Entries,
    named: Sequence[Path] = (),
    on_disk: Iterable[str] = (),
    drafts: Mapping[Path, bytes | None] | None = None,
) -> Checkout:
    """The files of git's `entries`, and those that only the disk has: `named` and `on_disk`."""
    root = contents.root
    listing: Listing = {}
    in_memory: dict[str, bytes] = {}
    for name, entry in entries.items():
        if entry.mode == SUBMODULE_MODE:
            mark = file_name(name, entry)
            listing[mark], in_memory[mark] = None, entry.object_id.encode()
        elif entry.mode == SYMLINK_MODE:
            listing[name] = os.fsdecode(contents.read(name, entry.object_id))
        else:
            listing[name] = None
    from_disk = _disk_listing(root, on_disk)
    for path in named:
        if path != root:
            below = _walk(root, path) if path.is_dir() else [path.relative_to(root).as_posix()]
            # Inside a folder that git knows, what it ignores stays out.
            if not any(name in listing for name in below):
                from_disk |= _disk_listing(root, below)
    listing |= from_disk
    for path, draft in (drafts or {}).items():
        if path.is_relative_to(root):
            name = path.relative_to(root).as_posix()
            listing.pop(name, None)
            if draft is not None:
                listing[name], in_memory[name] = None, draft
    disk = WorkTree()

    def load(name: str) -> bytes | None:
        if name in in_memory:
            return in_memory[name]
        if name in from_disk:
            return disk.read(root / name)
        return contents.read(name, entries[name].object_id)

    unstored = {
        name
        for name, blob_id in contents.edited
        if name in entries and entries[name].object_id == blob_id
    }
    unstored.update(in_memory, from_disk)
    stored = {name: entry.object_id for name, entry in entries.items() if name not in unstored}
    return Checkout(root, listing, load, stored)


def file_name(name: str, entry: git.Entry) -> str:
    """What a checkout calls one of git's entries."""
    return f"{name}/{SUBMODULE_MARK}" if entry.mode == SUBMODULE_MODE else name


def _is_repository(root: Path) -> bool:
    """False also where git is missing or refuses the folder, since the disk can still be walked."""
    try:
        return git.find_root(root) == root and bool(git.query(root, "rev-parse", "--git-dir"))
    except Failure:
        return False


def _walk(root: Path, folder: Path) -> list[str]:
    start = len(os.path.join(root, ""))
    names: list[str] = []
    for parent, folders, files in os.walk(folder):
        if parent != str(folder) and ".git" in (*folders, *files):
            folders.clear()  # Like git, this leaves another repository alone.
            continue
        folders[:] = [name for name in folders if name not in (".git", "node_modules")]
        names += (os.path.join(parent, name)[start:] for name in (*files, *folders))
    return names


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
    return listing
