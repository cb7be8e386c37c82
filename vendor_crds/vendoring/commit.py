"""Committing and pushing the files that the tool manages, and nothing else."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from vendor_crds import git, github, versions
from vendor_crds.fetch.network import redacted
from vendor_crds.findings import Failure, count
from vendor_crds.trees import GitTree, Tree, WorkTree
from vendor_crds.vendoring.lock import Record, locks_of, read_lock

_PUSH_ATTEMPTS = 4


class Repository:
    def __init__(self, inside: Path, *, will_push: bool) -> None:
        """Fails now, before anything is written, if a commit or a push could not follow."""
        self._root = git.require_root(inside, "--commit")
        os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
        from git import Git

        git.query(self._root, "rev-parse", "--git-dir")
        # `Git` is what `Repo.git` is: git itself, so that signing and hooks work.
        self._git: Any = Git(self._root)
        self._branch = self._try("symbolic-ref", "--quiet", "--short", "HEAD")
        if will_push and not self._branch:
            raise Failure(
                "git-failed",
                "HEAD is detached, so there is no branch to push to",
                "Check out a branch. In a workflow, give checkout the head branch as its `ref`.",
            )
        self._remote = self._try("config", f"branch.{self._branch}.remote") or "origin"
        if will_push and not self._try("remote", "get-url", "--", self._remote):
            cause = f"there is no remote `{self._remote}` to push to"
            raise Failure("git-failed", cause, "Add it with `git remote add`.")

    def _execute(self, *args: str) -> tuple[int, str, str]:
        status, output, errors = self._git.execute(
            ["git", *args],
            with_extended_output=True,
            with_exceptions=False,
            env=github.with_git_login(os.environ),
        )
        return status, output, redacted(errors)

    def _try(self, *args: str) -> str:
        status, output, _ = self._execute(*args)
        return "" if status else output

    def _run(self, *args: str) -> str:
        status, output, errors = self._execute(*args)
        if status:
            cause = f"git {args[0]} failed:\n{errors or output}"
            raise Failure("git-failed", cause, "Fix that, then run the same command again.")
        return output

    def commit(self, kustomizations: Sequence[Path], *, signoff: bool) -> str | None:
        """The new commit's id, or None when HEAD has it all already."""
        old: list[Record] = []
        if head := GitTree.head(self._root):
            with head:
                old = _records(head, kustomizations)
        new = _records(WorkTree(), kustomizations)
        managed = {*kustomizations, *(it for r in (*old, *new) for it in (*r.files, r.lock))}
        # A file that only an old lock names is ours to commit as deleted, not as anything else.
        managed -= {it for r in old for it in r.files if it.exists()} - {
            it for r in new for it in r.files
        }
        status = ("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
        rows = git.split_names(git.query(self._root, *status))
        states = {row[3:]: row[:2] for row in rows if self._root / row[3:] in managed}
        in_head = {name for name in states if head and head.is_file(self._root / name)}
        paths = [f":(literal){it}" for it in states if it in in_head or (self._root / it).exists()]
        untracked = [f":(literal){name}" for name, state in states.items() if state == "??"]
        if not paths:
            return None
        try:
            if untracked:
                self._run("add", "--", *untracked)
            if head and not self._try("diff", "--name-only", "HEAD", "--", *paths):
                return None
            flags = ["--signoff"] if signoff else []
            self._run("commit", "--only", *flags, "--message", message(old, new), "--", *paths)
        except BaseException:
            if untracked:
                self._try("rm", "--cached", "--force", "--ignore-unmatch", "--", *untracked)
            raise
        return self.head()

    def head(self) -> str:
        return self._run("rev-parse", "HEAD")

    def push(self) -> str:
        """To the branch of the same name. Returns that, with its remote."""
        ref = f"refs/heads/{self._branch}"
        for _ in range(_PUSH_ATTEMPTS):
            status, output, errors = self._execute(
                "push", "--porcelain", self._remote, f"HEAD:{ref}"
            )
            if status == 0:
                return f"{self._remote}/{self._branch}"
            if "[rejected]" not in output and "cannot lock ref" not in errors:
                break
            self._rebase(ref)
        remedy = "The commit is made. Fix that, then run `git push`."
        raise Failure("git-failed", f"git push failed:\n{errors}\n{redacted(output)}", remedy)

    def _rebase(self, ref: str) -> None:
        # Only our own commits move: Renovate may have replaced the ones that were pushed before.
        known = self._try("merge-base", "HEAD", f"refs/remotes/{self._remote}/{self._branch}")
        self._run("fetch", self._remote, ref)
        # `rebase --autostash` would unstage the user's staged work.
        dirty = self._run("status", "--porcelain", "--untracked-files=no", "--ignore-submodules")
        if dirty:
            self._run("stash", "push", "--message", "vendor-crds: before rebase")
        status, _, errors = self._execute("rebase", "--onto", "FETCH_HEAD", known or "FETCH_HEAD")
        if status:
            self._try("rebase", "--abort")
        if dirty and self._execute("stash", "pop", "--index")[0]:
            cause = "the branch moved, and your uncommitted work conflicts with it"
            raise Failure("git-failed", cause, "It is safe in `git stash`. Restore it, then push.")
        if status:
            raise Failure(
                "git-failed",
                f"the push was rejected, and the commit conflicts with the new ones:\n{errors}",
                "Nothing was forced. Update the branch from the remote, then run sync again.",
            )


def _records(tree: Tree, kustomizations: Iterable[Path]) -> list[Record]:
    found = []
    for lock in (lock for file in kustomizations for lock in locks_of(tree, file)):
        with suppress(Failure):  # A committed lock may be the damaged one that is being replaced.
            found += read_lock(lock, tree.read(lock) or b"")
    return found


def message(old: Sequence[Record], new: Sequence[Record]) -> str:
    gone = [record for record in old if record not in new]
    come = [record for record in new if record not in old]
    lines = []
    for record in come:
        alike = [it for it in old if it.files.keys() & record.files.keys()]
        before = next(
            iter(alike or [it for it in gone if it.dependency == record.dependency]), None
        )
        name, version = record.dependency, record.version or "(unversioned)"
        if before is None:
            lines.append(f"vendor {name} {version}")
        elif before.version == record.version:
            lines.append(f"refresh {name} {version}")
        else:
            verb = "downgrade" if versions.is_downgrade(before.version, version) else "update"
            lines.append(f"{verb} {name} from {before.version or '(unversioned)'} to {version}")
    staying = {record.dependency for record in new}
    lines += (
        f"remove {it.dependency} {it.version or ''}" for it in gone if it.dependency not in staying
    )
    # Names come from a pull request: no line break, and no `[skip ci]`.
    lines = ["".join(c for c in it if c.isprintable() and c not in "[]#").strip() for it in lines]
    lines = list(dict.fromkeys(lines))
    if len(lines) < 2:
        return f"chore(crds): {''.join(lines) or 'sync vendored CRDs'}"
    body = "\n".join(f"- {line}" for line in lines)
    return f"chore(crds): sync {count(len(lines), 'vendored dependency')}\n\n{body}"
