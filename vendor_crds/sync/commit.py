"""Committing and pushing the files that the tool manages, and nothing else."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from vendor_crds import github
from vendor_crds.fetch.network import redacted
from vendor_crds.files import git
from vendor_crds.files.trees import GitTree, Tree, WorkTree
from vendor_crds.findings import Failure, Finding
from vendor_crds.sources.lock import Record, locks_of, read_lock
from vendor_crds.sync.checking import check
from vendor_crds.sync.commit_message import message

_PUSH_ATTEMPTS = 4
_ABOUT_PINS = (
    "source-stale",
    "not-synced",
    "tracks-mismatch",
    "helmrelease-unresolved",
    "option-invalid",
)


class Repository:
    def __init__(self, inside: Path, kustomizations: Sequence[Path], *, will_push: bool) -> None:
        """Fails now, before anything is written, if a commit or a push could not follow."""
        self._root = git.require_root(inside, "--commit")
        self._kustomizations = kustomizations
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
        keys = (
            f"branch.{self._branch}.pushRemote",
            "remote.pushDefault",
            f"branch.{self._branch}.remote",
        )
        remotes = (self._try("config", key) for key in keys if will_push)
        self._remote = next((it for it in remotes if it not in ("", ".")), "origin")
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

    def commit(self, *, signoff: bool) -> str | None:
        """The new commit's id, or None when HEAD has it all already."""
        kustomizations, old = self._kustomizations, list[Record]()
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

    def _stale_at_head(self) -> list[Finding]:
        with GitTree(self._root, "HEAD") as head:
            files = [it for it in self._kustomizations if head.is_file(it)]
            return (
                [it for it in check(head, files).findings if it.rule in _ABOUT_PINS]
                if files
                else []
            )

    def uncommitted_pins(self) -> list[Finding]:
        cause = "it follows a HelmRelease or a values file whose change is not committed"
        remedy = "Commit that file too, or `check` fails on this commit."
        stale = self._stale_at_head()
        return [
            it._replace(level="warning", cause=cause, remedy=remedy, fatal=False) for it in stale
        ]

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
            was_current = not self._stale_at_head()
            self._rebase(ref)
            if was_current and self._stale_at_head():
                cause = "the remote branch has moved on to other pins, so nothing was pushed"
                raise Failure(
                    "git-failed", cause, "The commit is rebased. Run the same command again."
                )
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
