"""What `git add --all` would stage, worked out by git in an index that is thrown away.

A pull request's .gitattributes can name a filter, so git is handed only the files that were
touched since it last saw them. A fresh checkout thus runs no filter.
"""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from vendor_crds.files import git
from vendor_crds.files.trees import SUBMODULE_MODE

# No hook or monitor runs, and nothing is written beside the index.
_QUIETLY = ("core.fsmonitor=", f"core.hooksPath={os.devnull}", "core.splitIndex=false")
_WHOLE_INDEX = (*_QUIETLY, "core.sparseCheckout=false", "index.sparse=false", "core.safecrlf=false")


class NextCommit(NamedTuple):
    entries: git.Entries
    # The name and the blob of each entry that differs from the index. Git has not stored these.
    edited: frozenset[tuple[str, str]]
    # Touched files that git may not read. They stop only a run that needs them.
    unreadable: list[str]
    # The files of a conflict that is not marked as resolved. `entries` has them as the disk does.
    unmerged: list[str]


class _Index(NamedTuple):
    entries: git.Entries
    untracked: list[str]
    unmerged: list[str]
    # The files whose edits git looks for: not those marked assume-unchanged or skip-worktree.
    watched: list[str]


def read_next_commit(root: Path) -> NextCommit:
    index = _read_index(root)
    touched, deleted = _touched_and_deleted(root, index)
    readable, unreadable = [], []
    for name in sorted(touched):
        path = os.path.join(root, name)
        if not _can_be_staged(root, name):
            deleted.add(name)
        elif os.path.islink(path) or os.access(path, os.R_OK):
            readable.append(name)
        else:
            unreadable.append(name)
    entries = {name: entry for name, entry in index.entries.items() if name not in deleted}
    if readable:
        # Only hashed, since storing would copy every large file that lies about.
        with _staged(root, entries, readable, os.environ, "--info-only") as env:
            entries = git.index_entries(root, env, _WHOLE_INDEX)
    edited = frozenset(
        (name, entries[name].object_id)
        for name in readable
        if entries.get(name) not in (None, index.entries.get(name))
    )
    return NextCommit(entries, edited, unreadable, index.unmerged)


def write_tree(root: Path, work: NextCommit, objects: Path) -> str:
    """Store the work in the folder `objects`, which is not the repository's own."""
    elsewhere = {**os.environ, "GIT_OBJECT_DIRECTORY": str(objects)}
    with _staged(root, work.entries, [name for name, _ in work.edited], elsewhere) as env:
        # A partial clone lacks the blobs that were never checked out.
        tree = git.query(root, "write-tree", "--missing-ok", env=env, settings=_WHOLE_INDEX)
    return tree.decode().strip()


def as_git_would_store(root: Path, name: str) -> bytes:
    """A file on disk, after its clean filter and git's own conversions."""
    with TemporaryDirectory(prefix="vendor-crds-") as objects:
        env = {**os.environ, "GIT_OBJECT_DIRECTORY": objects}
        blob_id = git.query(root, "hash-object", "-w", "--", name, env=env, settings=_WHOLE_INDEX)
        return git.query(root, "cat-file", "blob", blob_id.decode().strip(), env=env)


def _read_index(root: Path) -> _Index:
    flags = ("-z", "-v", "--stage", "--others", "--exclude-standard")
    index = _Index({}, [], [], [])
    for row in git.split_names(git.query(root, "ls-files", *flags, settings=_QUIETLY)):
        tag, rest = row[0], row[2:]
        if tag == "?":
            index.untracked.append(rest.removesuffix("/"))  # A repository inside ours has one.
            continue
        facts, _, name = rest.partition("\t")
        mode, object_id, stage = facts.split()
        if stage != "0" and name not in index.entries:
            index.unmerged.append(name)
        elif tag == "H" and mode != SUBMODULE_MODE:
            index.watched.append(name)
        index.entries[name] = git.Entry(mode, object_id)
    return index


def _touched_and_deleted(root: Path, index: _Index) -> tuple[set[str], set[str]]:
    """The files that may differ from the index, told without reading any, and those now gone."""
    touched, deleted = {*index.untracked, *index.unmerged}, set[str]()
    if not index.entries:
        return touched, deleted
    [file] = git.own_paths(root, "index")
    written = file.stat().st_mtime_ns
    with _scratch_index(os.environ) as env:
        shutil.copyfile(file, env["GIT_INDEX_FILE"])
        # Git reads, through its filter, each file that is from the same second as the index.
        # It does not if the index has no date, and `_newer_than` then looks more closely.
        os.utime(env["GIT_INDEX_FILE"], (0, 0))
        # `dirty` overrides a setting that would hide a submodule's move to another commit.
        flags = ("-z", "--name-status", "--ignore-submodules=dirty")
        fields = git.split_names(git.query(root, "diff-files", *flags, env=env, settings=_QUIETLY))
    for status, name in zip(fields[::2], fields[1::2], strict=True):
        (deleted if status == "D" else touched).add(name)
    return touched | (_newer_than(written, root, index.watched) - deleted), deleted


def _newer_than(written: int, root: Path, names: Collection[str]) -> set[str]:
    """The files modified since that time. A tie counts too, unless the file has a filter."""
    newer, tied = set(), []
    folder = os.path.join(root, "")
    for name in names:
        with suppress(OSError):
            modified = os.lstat(folder + name).st_mtime_ns
            if modified > written:
                newer.add(name)
            elif modified == written:
                tied.append(name)
    if tied:
        args = ("check-attr", "-z", "--stdin", "filter")
        output = git.query(root, *args, stdin=git.join_names(tied), settings=_QUIETLY)
        filters = output.split(b"\0")[2::3]
        pairs = zip(tied, filters, strict=True)
        newer.update(name for name, value in pairs if value in (b"unspecified", b"unset"))
    return newer


def _can_be_staged(root: Path, name: str) -> bool:
    """Whether the disk has a file, a link, or a repository with a commit under this name."""
    try:
        mode = os.lstat(os.path.join(root, name)).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return False
    if stat.S_ISDIR(mode):
        inner = (f"--git-dir={name}/.git", "rev-parse", "--verify", "--quiet", "HEAD")
        return bool(git.query(root, *inner, accept=(0, 1, 128)))
    return stat.S_ISREG(mode) or stat.S_ISLNK(mode)


@contextmanager
def _scratch_index(env: Mapping[str, str]) -> Iterator[dict[str, str]]:
    with TemporaryDirectory(prefix="vendor-crds-") as folder:
        yield {**env, "GIT_INDEX_FILE": os.path.join(folder, "index")}


@contextmanager
def _staged(
    root: Path, entries: git.Entries, names: Collection[str], env: Mapping[str, str], *flags: str
) -> Iterator[dict[str, str]]:
    """The environment of an index that holds `entries`, and `names` as they are on disk."""
    rows = (f"{entry.mode} {entry.object_id}\t{name}" for name, entry in entries.items())
    with _scratch_index(env) as scratch:
        for args, lines in (
            (("-z", "--index-info"), rows),
            (("-z", "--add", "--replace", *flags, "--stdin"), names),
        ):
            stdin = git.join_names(lines)
            git.query(root, "update-index", *args, stdin=stdin, env=scratch, settings=_WHOLE_INDEX)
        yield scratch
