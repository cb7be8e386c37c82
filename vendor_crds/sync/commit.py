"""Committing and pushing the files that the tool manages, and nothing else."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from vendor_crds import github
from vendor_crds.fetch.network import redacted
from vendor_crds.files import git
from vendor_crds.files.trees import GitTree, WorkTree
from vendor_crds.findings import Failure, Finding, some
from vendor_crds.sources.lock import Record, readable_records
from vendor_crds.sync.checking import check
from vendor_crds.sync.commit_message import message
from vendor_crds.sync.previous import LastCommit
from vendor_crds.sync.run import Run

_PUSH_ATTEMPTS = 4
_ABOUT_PINS = (
    "source-stale",
    "not-synced",
    "tracks-mismatch",
    "helmrelease-unresolved",
    "option-invalid",
)


class Repository:
    def __init__(self, run: Run, kustomizations: Sequence[Path]) -> None:
        """Fails now, before anything is written, if a commit or a push could not follow."""
        self._root = git.require_root(run.workspace.root, "--commit")
        self._kustomizations = kustomizations
        self._settings = run.settings
        self._signoff = run.flags.signoff
        os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
        from git import Git

        git.query(self._root, "rev-parse", "--git-dir")
        # `Git` is what `Repo.git` is: git itself, so that signing and hooks work.
        self._git: Any = Git(self._root)
        self._branch = self._try("symbolic-ref", "--quiet", "--short", "HEAD")
        self._remote = self._push_remote() if run.flags.push else ""

    def _push_remote(self) -> str:
        """The remote that `git push` would choose."""
        if not self._branch:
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
        configured = (self._try("config", key) for key in keys)
        remote = next((name for name in configured if name not in ("", ".")), "origin")
        if not self._try("remote", "get-url", "--", remote):
            cause = f"there is no remote `{remote}` to push to"
            raise Failure("git-failed", cause, "Add it with `git remote add`.")
        return remote

    def _execute(self, *args: str) -> tuple[int, str, str]:
        status, output, errors = self._git.execute(
            ["git", *args],
            with_extended_output=True,
            with_exceptions=False,
            env=github.with_git_login(os.environ),
        )
        return status, output, redacted(errors)

    def _try(self, *args: str) -> str:
        """The output of a git command, or nothing if it fails."""
        status, output, _ = self._execute(*args)
        return "" if status else output

    def _run(self, *args: str) -> str:
        status, output, errors = self._execute(*args)
        if status:
            cause = f"git {args[0]} failed:\n{errors or output}"
            raise Failure("git-failed", cause, "Fix that, then run the same command again.")
        return output

    def commit(self, last_commit: LastCommit) -> str | None:
        """The new commit's id, or None when HEAD has all of the managed files already."""
        files = self._kustomizations
        old = [record for file in files for record in last_commit.records(file)]
        new = [record for file in files for record in readable_records(WorkTree(), file)]
        states = self._states(_managed_files(files, old, new))
        paths = [
            f":(literal){name}"
            for name in states
            if (self._root / name).exists() or last_commit.has(self._root / name)
        ]
        untracked = [f":(literal){name}" for name, state in states.items() if state == "??"]
        if not paths:
            return None
        before = git.resolve(self._root, "HEAD")
        try:
            if untracked:
                self._run("add", "--", *untracked)
            if before and not self._try("diff", "--name-only", "HEAD", "--", *paths):
                return None
            signoff = ["--signoff"] if self._signoff else []
            self._run("commit", "--only", *signoff, "--message", message(old, new), "--", *paths)
        except BaseException as error:
            # Git can be stopped after it has committed, as in a post-commit hook.
            if git.resolve(self._root, "HEAD") == before:
                self._unstage(untracked, error)
                raise
        return self.head()

    def _unstage(self, paths: Sequence[str], error: BaseException) -> None:
        if not paths:
            return
        self._try("rm", "--cached", "--force", "--ignore-unmatch", "--", *paths)
        if staged := self._try("ls-files", "--", *paths).splitlines():
            cause = f"{str(error) or 'interrupted'}\nThese stay in git's index: {some(staged)}"
            remedy = "Fix that, then run the same command again, or `git rm --cached` them."
            raise Failure("transaction-unfinished", cause, remedy) from None

    def _states(self, files: Collection[Path]) -> dict[str, str]:
        """The two letters of `git status` for each of the files that has changes, by its name."""
        status = ("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
        rows = git.split_names(git.query(self._root, *status))
        return {row[3:]: row[:2] for row in rows if self._root / row[3:] in files}

    def _stale_at_head(self) -> list[Finding]:
        """What `check` would say about the pins on a fresh checkout of HEAD."""
        with GitTree(self._root, "HEAD") as head:
            files = [file for file in self._kustomizations if head.is_file(file)]
            if not files:
                return []
            findings = check(head, files, settings=self._settings).findings
        return [finding for finding in findings if finding.rule in _ABOUT_PINS]

    def uncommitted_pins(self) -> list[Finding]:
        cause = "it follows a HelmRelease or a values file whose change is not committed"
        remedy = "Commit that file too, or `check` fails on this commit."
        return [
            finding._replace(level="warning", cause=cause, remedy=remedy, fatal=False)
            for finding in self._stale_at_head()
        ]

    def head(self) -> str:
        return self._run("rev-parse", "HEAD")

    def push(self) -> str:
        """Push to the branch of the same name, rebasing if it has moved. Returns REMOTE/BRANCH."""
        ref = f"refs/heads/{self._branch}"
        for _ in range(_PUSH_ATTEMPTS):
            status, output, errors = self._execute(
                "push", "--porcelain", *self._lease(ref), self._remote, f"HEAD:{ref}"
            )
            if status == 0:
                return f"{self._remote}/{self._branch}"
            if "[rejected]" not in output and "cannot lock ref" not in errors:
                break
            self._require_remote_branch(ref)
            was_current = not self._stale_at_head()
            self._rebase(ref)
            if was_current and self._stale_at_head():
                cause = "the remote branch has moved on to other pins, so nothing was pushed"
                raise Failure(
                    "git-failed", cause, "The commit is rebased. Run the same command again."
                )
        remedy = "The commit is made. Fix that, then run `git push`."
        raise Failure("git-failed", f"git push failed:\n{errors}\n{redacted(output)}", remedy)

    def _lease(self, ref: str) -> list[str]:
        """Makes the push fail if a branch that the remote once had is no longer where it was.

        A plain push would recreate a deleted branch. The lease names an ancestor of HEAD, so the
        push is still a fast-forward, and overwrites nothing.
        """
        tracking = f"refs/remotes/{self._remote}/{self._branch}"
        if not self._try("rev-parse", "--verify", "--quiet", tracking):
            return []
        return [f"--force-with-lease={ref}:{self._try('merge-base', 'HEAD', tracking) or 'HEAD'}"]

    def _require_remote_branch(self, ref: str) -> None:
        if not self._run("ls-remote", self._remote, ref):
            cause = f"`{self._branch}` was deleted from `{self._remote}`, so nothing was pushed"
            remedy = f"To bring the branch back, run `git push {self._remote} HEAD`."
            raise Failure("git-failed", cause, remedy)

    def _rebase(self, ref: str) -> None:
        # Only our own commits move: Renovate may have replaced the ones that were pushed before.
        tracking = f"refs/remotes/{self._remote}/{self._branch}"
        known = self._try("merge-base", "HEAD", tracking)
        # The next lease comes from the remote-tracking branch.
        self._run("fetch", self._remote, f"+{ref}:{tracking}" if known else ref)
        # `rebase --autostash` would unstage the user's staged work.
        dirty = self._run("status", "--porcelain", "--untracked-files=no", "--ignore-submodules")
        if dirty:
            self._run("stash", "push", "--message", "vendor-crds: before rebase")
        status, _, errors = self._execute("rebase", "--onto", "FETCH_HEAD", known or "FETCH_HEAD")
        if status:
            self._try("rebase", "--abort")
        if dirty:
            self._restore_stash()
        if status:
            raise Failure(
                "git-failed",
                f"the push was rejected, and the commit conflicts with the new ones:\n{errors}",
                "Nothing was forced. Update the branch from the remote, then run sync again.",
            )

    def _restore_stash(self) -> None:
        status, _, _ = self._execute("stash", "pop", "--index")
        if status:
            cause = "the branch moved, and your uncommitted work conflicts with it"
            raise Failure("git-failed", cause, "It is safe in `git stash`. Restore it, then push.")


def _managed_files(
    kustomizations: Sequence[Path], old: Sequence[Record], new: Sequence[Record]
) -> set[Path]:
    """The kustomizations, their locks, and the files that the locks name now or did at HEAD."""
    locks = {record.lock for record in (*old, *new)}
    vendored = {path for record in new for path in record.files}
    # A file that only an old lock names is committed as deleted. If it exists, it is the user's.
    deleted = {path for record in old for path in record.files if not path.exists()}
    return {*kustomizations, *locks, *vendored, *deleted}
