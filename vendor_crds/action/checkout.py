"""Making the runner's checkout fit for a push and a comparison."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vendor_crds import github
from vendor_crds.action.context import Context
from vendor_crds.files import git
from vendor_crds.findings import Failure


def root() -> Path:
    return git.require_root(Path.cwd(), "the Action")


def _git(*args: str, accept: tuple[int, ...] = (0,)) -> str:
    env = github.with_git_login({**os.environ, "GIT_TERMINAL_PROMPT": "0"})
    return git.query(root(), *args, accept=accept, env=env).decode().strip()


def head() -> str:
    return _git("rev-parse", "HEAD")


def _fetch(refspec: str) -> None:
    """A shallow clone gets all of its history too, since a merge and the trailers need it."""
    deepen = ["--unshallow"] if git.is_shallow(root()) else []
    _git("fetch", "--no-tags", "--no-recurse-submodules", *deepen, "origin", "--", refspec)


def _tracking_ref(branch: str) -> str:
    return f"refs/remotes/origin/{branch}"


def _has_history_of(revision: str) -> bool:
    return git.resolve(root(), revision) is not None and not git.is_shallow(root())


def fetch_branch(branch: str) -> str:
    """The ref that holds the branch's tip."""
    ref = _tracking_ref(branch)
    try:
        _fetch(f"+refs/heads/{branch}:{ref}")
    except Failure as failure:
        # The checkout step may have had a key that we lack, and has only just fetched.
        if not _has_history_of(ref):
            cause = f"the branch `{branch}` could not be fetched: {failure.finding.cause}"
            remedy = "Give checkout `fetch-depth: 0`, or the job `contents: read`."
            raise Failure("git-failed", cause, remedy) from None
    return ref


def fetch_commit(commit: str) -> str | None:
    """None if neither the checkout nor the forge has it."""
    if not _has_history_of(commit):
        with suppress(Failure):
            _fetch(commit)
    return git.resolve(root(), commit)


@contextmanager
def replacing(commit: str) -> Iterator[None]:
    """Within this block, merging the checkout into `commit` gives the checkout's own files.

    That is what a push does to a branch. A real merge would bring back what a forced push dropped.
    """
    if git.is_ancestor(root(), commit, of="HEAD"):
        yield
        return
    flags = ("--strategy=ours", "--no-ff", "--no-commit", "--allow-unrelated-histories")
    identity = (f"user.name={github.BOT_NAME}", f"user.email={github.BOT_EMAIL}")
    git.query(root(), "merge", *flags, commit, settings=identity)
    try:
        yield
    finally:
        _git("merge", "--quit")


def _is_detached() -> bool:
    return not _git("symbolic-ref", "--quiet", "HEAD", accept=(0, 1))


def leave_merge_commit(context: Context) -> None:
    """Switch to a pull request's branch, since checkout's merge commit cannot be pushed."""
    if context.pull_request and _is_detached():
        # The push takes the remote-tracking branch as proof that the branch once existed.
        ref = _tracking_ref(context.branch)
        if not _has_history_of(ref):
            fetch_branch(context.branch)
        _git("switch", "--force-create", context.branch, "--no-track", ref)


def require_branch() -> None:
    if _is_detached():
        cause = "HEAD is detached, so there is no branch to push to"
        raise Failure("git-failed", cause, "Set `mode: check`, or give checkout a branch as `ref`.")


def require_pull_request_head(context: Context) -> None:
    """Under `pull_request_target`, checkout takes the base, which would always compare as safe."""
    if os.environ.get("GITHUB_EVENT_NAME") != "pull_request_target":
        return
    if head() == os.environ.get("GITHUB_SHA") != context.announced_commit:
        cause = "the checkout holds the base branch, and not the pull request"
        raise Failure("usage", cause, "Run the workflow on `pull_request`.")


def commit_as_bot() -> None:
    """Set both author and committer: Renovate updates a branch only if it may ignore both."""
    for role in ("AUTHOR", "COMMITTER"):
        os.environ.setdefault(f"GIT_{role}_NAME", github.BOT_NAME)
        os.environ.setdefault(f"GIT_{role}_EMAIL", github.BOT_EMAIL)
