"""Making the runner's checkout fit for a push and a comparison."""

from __future__ import annotations

import os
from pathlib import Path

from vendor_crds import github
from vendor_crds.action.context import Context
from vendor_crds.files import git
from vendor_crds.findings import Failure
from vendor_crds.kube.values import Json, text_at


def _git(*args: str, accept: tuple[int, ...] = (0,)) -> str:
    root = git.require_root(Path.cwd(), "the Action")
    env = github.with_git_login({**os.environ, "GIT_TERMINAL_PROMPT": "0"})
    return git.query(root, *args, accept=accept, env=env).decode().strip()


def head() -> str:
    return _git("rev-parse", "HEAD")


def _fetch(branch: str) -> str:
    shallow = _git("rev-parse", "--is-shallow-repository") == "true"
    deepen = ["--unshallow"] if shallow else []
    # The push takes the remote-tracking branch as proof that the branch once existed.
    refspec = f"+refs/heads/{branch}:refs/remotes/origin/{branch}"
    _git("fetch", "--no-tags", *deepen, "origin", "--", refspec)
    return _git("rev-parse", "FETCH_HEAD")


def _branch_tip(branch: str) -> str:
    known = git.resolve(Path.cwd(), f"refs/remotes/origin/{branch}")
    complete = _git("rev-parse", "--is-shallow-repository") == "false"
    return known if known and complete else _fetch(branch)


def leave_merge_commit(context: Context) -> None:
    """Switch to a pull request's branch, since checkout's merge commit cannot be pushed."""
    if context.pull_request and not _git("symbolic-ref", "--quiet", "HEAD", accept=(0, 1)):
        _git("switch", "--force-create", context.branch, _branch_tip(context.branch))


def require_branch() -> None:
    if not _git("symbolic-ref", "--quiet", "HEAD", accept=(0, 1)):
        cause = "HEAD is detached, so there is no branch to push to"
        raise Failure("git-failed", cause, "Set `mode: check`, or give checkout a branch as `ref`.")


def require_pull_request_head(context: Context) -> None:
    """Under `pull_request_target`, checkout takes the base, which would always compare as safe."""
    if os.environ.get("GITHUB_EVENT_NAME") != "pull_request_target":
        return
    if head() == os.environ.get("GITHUB_SHA") != text_at(context.pull_request, "head", "sha"):
        cause = "the checkout holds the base branch, and not the pull request"
        raise Failure("usage", cause, "Run the workflow on `pull_request`.")


def base_commit(context: Context, pull_request: Json) -> str:
    """The commit to compare with: what the cluster runs without this change."""
    queued = text_at(context.event, "merge_group", "base_ref").removeprefix("refs/heads/")
    branch = text_at(pull_request, "base", "ref") or queued or context.default_branch
    if branch and branch != context.branch:
        return _git("merge-base", "HEAD", _branch_tip(branch))
    before = text_at(context.event, "before")
    if before.strip("0"):  # It is all zeros for the push that creates a branch.
        return git.resolve(Path.cwd(), before) or head()
    return head()


def commit_as_bot() -> None:
    """Set both author and committer: Renovate updates a branch only if it may ignore both."""
    for role in ("AUTHOR", "COMMITTER"):
        os.environ.setdefault(f"GIT_{role}_NAME", github.BOT_NAME)
        os.environ.setdefault(f"GIT_{role}_EMAIL", github.BOT_EMAIL)
