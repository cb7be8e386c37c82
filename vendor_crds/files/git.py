"""Read-only questions to the user's repository. Committing is in sync/commit.py."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from vendor_crds import subprocesses
from vendor_crds.findings import Failure, shown


class Entry(NamedTuple):
    """A file, a link or a submodule, as a commit or the index holds it."""

    mode: str
    # The blob, or the submodule's commit.
    object_id: str


# Each by its name below the root.
Entries = dict[str, Entry]


def find_root(path: Path) -> Path | None:
    for folder in (path, *path.parents):
        if os.path.isfile(f"{folder}/.git") or os.path.isfile(f"{folder}/.git/HEAD"):
            return folder
    return None


def require_root(path: Path, purpose: str) -> Path:
    root = find_root(path)
    if root is None:
        raise Failure(
            "git-failed",
            f"{purpose} needs a git repository, and `{shown(path)}` is not in one",
            "Run it inside your repository, or run `git init` first.",
        )
    return root


def git_dir(root: Path) -> Path:
    """The folder that is private to this checkout, also in a linked worktree."""
    marker = root / ".git"
    if marker.is_dir():
        return marker
    return root / os.fsdecode(marker.read_bytes()).removeprefix("gitdir:").strip()


def own_paths(root: Path, *names: str) -> list[Path]:
    """Where git keeps such things as `index` and `objects`, wherever the user has moved them."""
    flags = (word for name in names for word in ("--git-path", name))
    return [root / os.fsdecode(line) for line in query(root, "rev-parse", *flags).splitlines()]


def query(
    root: Path,
    *args: str,
    stdin: bytes = b"",
    accept: Iterable[int] = (0,),
    env: Mapping[str, str] | None = None,
    settings: Iterable[str] = (),
) -> bytes:
    """Git's output. `settings` are `KEY=VALUE`, and hold for this one command."""
    flags = (word for setting in settings for word in ("-c", setting))
    # Always from the root: hooks set GIT_DIR and GIT_INDEX_FILE relative to it.
    result = subprocesses.run(["git", *flags, *args], cwd=root, stdin=stdin, env=env)
    if result.status not in accept:
        raise Failure("git-failed", f"git {args[0]} failed:\n{result.errors}")
    return result.output


def split_names(output: bytes) -> list[str]:
    return [name for name in os.fsdecode(output).split("\0") if name]


def join_names(names: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{name}\0" for name in names))


def pathspec(root: Path, path: Path) -> str:
    return f":(literal){path.relative_to(root).as_posix()}" if path != root else "."


def resolve(root: Path, revision: str) -> str | None:
    args = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return query(root, *args, accept=(0, 1)).decode().strip() or None


def is_ancestor(root: Path, commit: str, of: str) -> bool:
    """A commit counts as its own ancestor."""
    return not query(root, "rev-list", "--max-count=1", commit, f"^{of}", "--")


def is_shallow(root: Path) -> bool:
    return query(root, "rev-parse", "--is-shallow-repository").strip() == b"true"


def tree_entries(root: Path, tree: str, env: Mapping[str, str] | None = None) -> Entries:
    """Everything in a commit or a tree, at any depth."""
    rows = split_names(query(root, "ls-tree", "-r", "-z", tree, env=env))
    fields = (row.replace("\t", " ", 1).split(" ", 3) for row in rows)
    return {name: Entry(mode, object_id) for mode, _, object_id, name in fields}


def index_entries(
    root: Path, env: Mapping[str, str] | None = None, settings: Iterable[str] = ()
) -> Entries:
    rows = split_names(query(root, "ls-files", "--stage", "-z", env=env, settings=settings))
    fields = (row.replace("\t", " ", 1).split(" ", 3) for row in rows)
    return {name: Entry(mode, object_id) for mode, object_id, _, name in fields}


def ignored(root: Path, paths: Iterable[Path]) -> dict[Path, str]:
    """The paths that git ignores, each with the rule that does it."""
    names = b"".join(b"./" + os.fsencode(path.relative_to(root)) + b"\0" for path in paths)
    output = query(root, "check-ignore", "-v", "-z", "--stdin", stdin=names, accept=(0, 1))
    fields = os.fsdecode(output).split("\0")
    return {
        root / name: f"`{pattern}` in {source}:{line}"
        for source, line, pattern, name in zip(*[iter(fields)] * 4, strict=False)
        if not pattern.startswith("!")
    }
