"""Read-only questions to the user's repository. Committing is in sync/commit.py."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from vendor_crds import subprocesses
from vendor_crds.findings import Failure, shown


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


def query(
    root: Path,
    *args: str,
    stdin: bytes = b"",
    accept: Iterable[int] = (0,),
    env: Mapping[str, str] | None = None,
) -> bytes:
    # Always from the root: hooks set GIT_DIR and GIT_INDEX_FILE relative to it.
    result = subprocesses.run(["git", *args], cwd=root, stdin=stdin, env=env)
    if result.status not in accept:
        raise Failure("git-failed", f"git {args[0]} failed:\n{result.errors}")
    return result.output


def split_names(output: bytes) -> list[str]:
    return [name for name in os.fsdecode(output).split("\0") if name]


def pathspec(root: Path, path: Path) -> str:
    return f":(literal){path.relative_to(root).as_posix()}" if path != root else "."


def resolve(root: Path, revision: str) -> str | None:
    args = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return query(root, *args, accept=(0, 1)).decode().strip() or None


def changed_since(root: Path, commit: str) -> set[Path]:
    """Files that differ on disk, or are gone, or are new and not ignored."""
    tracked = query(root, "diff", "--name-only", "--no-renames", "-z", commit, "--")
    new = query(root, "ls-files", "--others", "--exclude-standard", "-z")
    return {root / name for name in split_names(tracked + new)}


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
