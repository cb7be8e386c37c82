"""What to tell a user whose `diff` found no file that differs."""

from __future__ import annotations

import shlex
from pathlib import Path

from vendor_crds.files import git

# Most telling first. A remote's HEAD points at its default branch.
_USUAL_BASES = (
    *(
        f"refs/remotes/{remote}/{branch}"
        for remote in ("upstream", "origin")
        for branch in ("HEAD", "main", "master")
    ),
    "refs/heads/main",
    "refs/heads/master",
)


def how_to_judge(root: Path, base: str) -> str:
    """One sentence. `base` is the commit that was compared, which is no use to name again."""
    branch = _default_branch(root)
    if branch is None:
        return "To judge this branch, give --base the branch that it will be merged into."
    if not git.is_ancestor(root, "HEAD", of=branch) and git.resolve(root, branch) != base:
        return f"To judge this branch, run `vendor-crds diff --base {shlex.quote(branch)}`."
    if git.resolve(root, "HEAD~") not in (None, base):
        return "To judge the last commit, run `vendor-crds diff --base HEAD~`."
    return "To judge the files as they are, run `vendor-crds validate`."


def _default_branch(root: Path) -> str | None:
    layout = "--format=%(refname) %(if)%(symref)%(then)%(symref:short)%(else)%(refname:short)%(end)"
    rows = git.query(root, "for-each-ref", layout, *_USUAL_BASES).decode(errors="replace")
    short_names = dict(row.split(" ") for row in rows.split("\n") if row)
    return next((short_names[ref] for ref in _USUAL_BASES if ref in short_names), None)
