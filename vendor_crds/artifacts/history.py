"""How the user's work descends from the base."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vendor_crds.files import git
from vendor_crds.findings import Failure


class History(NamedTuple):
    # The revision as the user wrote it, and its commit.
    base_name: str
    base: str
    # Those of the next commit: HEAD, and whatever is being merged into it.
    parents: Sequence[str]
    merge_bases: Sequence[str]
    # The arguments with which `git log` lists the commits that the base lacks.
    own_commits: Sequence[str]

    @property
    def contains_base(self) -> bool:
        """Whether merging the work into the base gives the work as it is."""
        return self.base in self.merge_bases


def read_history(root: Path, base_name: str) -> History:
    head = git.resolve(root, "HEAD")
    if head is None:
        cause = "there is no revision `HEAD`, since this branch has no commit"
        raise Failure("git-failed", cause, "Commit first, or run `vendor-crds validate`.")
    base = head if base_name == "HEAD" else git.resolve(root, base_name)
    if base is None:
        remedy = "Check its spelling, or fetch it; a workflow's checkout needs `fetch-depth: 0`."
        raise Failure("git-failed", f"there is no revision `{base_name}`", remedy)
    merge_head, shallow = git.own_paths(root, "MERGE_HEAD", "shallow")
    parents = [head, *(merge_head.read_text().split() if merge_head.exists() else ())]
    if parents == [base]:
        return History(base_name, base, parents, [base], ())
    merge_bases = git.query(root, "merge-base", "--all", base, *parents, accept=(0, 1))
    history = History(
        base_name, base, parents, merge_bases.decode().split(), [*parents, f"^{base}"]
    )
    if shallow.exists():
        return _within_shallow_clone(root, history)
    if not history.merge_bases:
        cause = f"`{base_name}` and HEAD have no commit in common, so they cannot be merged"
        raise Failure("git-failed", cause, "Give --base the branch that this one was made from.")
    return history


def _within_shallow_clone(root: Path, history: History) -> History:
    """Keeps to what the missing commits cannot change, and fails if that is not enough."""
    shared = (f"^{commit}" for commit in history.merge_bases)
    loose_ends = ("rev-list", "--max-parents=0", history.base, *history.parents, *shared, "--")
    if not git.query(root, *loose_ends):
        return history
    if history.contains_base:
        # Any other commit may be an old one of the base, whose consent was for another change.
        return history._replace(own_commits=["--ancestry-path", *history.own_commits])
    if set(history.parents) <= set(history.merge_bases):
        return history  # The base has every commit of the work.
    # A commit still names the parents that the clone has cut off.
    header = git.query(root, "cat-file", "commit", history.parents[0]).partition(b"\n\n")[0]
    if f"parent {history.base}".encode() in header.splitlines():
        only_head = ["--max-count=1", history.parents[0]]
        return history._replace(merge_bases=[history.base], own_commits=only_head)
    cause = f"this clone is too shallow to show where HEAD and `{history.base_name}` parted"
    remedy = "Run `git fetch --unshallow`; a workflow's checkout needs `fetch-depth: 0`."
    raise Failure("git-failed", cause, remedy)
