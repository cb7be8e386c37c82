"""The change that `diff` judges, as git has it: the files before, and the files after."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from vendor_crds.artifacts import checkout
from vendor_crds.artifacts.checkout import Checkout
from vendor_crds.files import git
from vendor_crds.files.trees import GitTree
from vendor_crds.findings import Failure


class Trailer(NamedTuple):
    """A `Vendor-Crds-Accept` line of a commit between the base and the head."""

    commit: str
    value: str


class GitChange(NamedTuple):
    base: Checkout
    head: Checkout
    # The names of the files that differ.
    changed: Collection[str]
    trailers: Sequence[Trailer] = ()


@contextmanager
def open_change(root: Path, base: str | None, named: Sequence[Path] = ()) -> Iterator[GitChange]:
    """Without `base`, HEAD is the base. `named` paths count even if git ignores them."""
    commit = git.resolve(root, base or "HEAD")
    if commit is None:
        remedy = "Commit first, or fetch it; a workflow's checkout needs `fetch-depth: 0`."
        raise Failure("git-failed", f"there is no revision `{base or 'HEAD'}`", remedy)
    head = checkout.working_tree(root, named)
    changed = {head.name_of(path) for path in git.changed_since(root, commit)}
    with GitTree(root, commit) as tree:
        yield GitChange(checkout.revision(tree, commit, head), head, changed)
