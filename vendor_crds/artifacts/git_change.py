"""The change that `diff` judges: a revision, and what merging the working tree into it gives."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from vendor_crds.artifacts import checkout
from vendor_crds.artifacts.base_advice import how_to_judge
from vendor_crds.artifacts.checkout import Checkout
from vendor_crds.artifacts.git_contents import GitContents
from vendor_crds.artifacts.history import History, read_history
from vendor_crds.artifacts.merging import merge
from vendor_crds.artifacts.next_commit import read_next_commit
from vendor_crds.files import git
from vendor_crds.findings import Failure, some

_TRAILER_KEY = "Vendor-Crds-Accept"
_LINE = re.compile(rf"(?im)^{_TRAILER_KEY} *: *(.*)")


class Trailer(NamedTuple):
    """A `Vendor-Crds-Accept` line of a commit between the base and the head."""

    commit: str
    value: str
    # Git takes only the last paragraph of a message for trailers.
    is_misplaced: bool = False


class GitChange(NamedTuple):
    base: Checkout
    head: Checkout
    # The files that differ. A link counts under its own name, and a submodule under its mark's.
    changed: Collection[str]
    trailers: Sequence[Trailer] = ()
    # If no file differs: a sentence on what to run instead.
    advice: str = ""


@contextmanager
def open_change(root: Path, base: str | None, named: Sequence[Path] = ()) -> Iterator[GitChange]:
    """Without `base`, HEAD is the base. `named` paths count even if git ignores them."""
    if base == "":
        remedy = "Name a revision, or leave --base out to compare with HEAD."
        raise Failure("usage", "--base is empty; a variable in the command may be unset", remedy)
    history = read_history(root, base or "HEAD")
    work = read_next_commit(root)
    if base and work.unmerged:
        cause = f"a conflict is not resolved in {some(work.unmerged)}"
        remedy = "Resolve it, and mark each file with `git add`."
        raise Failure("git-failed", cause, remedy, root / work.unmerged[0])
    with closing(GitContents(root, work.edited)) as contents:
        before = git.tree_entries(root, history.base)
        after = work.entries if history.contains_base else merge(history, before, work, contents)
        changed = {checkout.file_name(*pair) for pair in before.items() ^ after.items()}
        changed.update(work.unreadable)
        yield GitChange(
            checkout.of_entries(contents, before),
            checkout.of_entries(contents, after, named, work.unreadable),
            changed,
            _trailers(root, history),
            "" if changed else how_to_judge(root, history.base),
        )


def _trailers(root: Path, history: History) -> list[Trailer]:
    """Oldest first."""
    if not history.own_commits:
        return []
    layout = f"--format=%h%x00%(trailers:key={_TRAILER_KEY},valueonly,unfold)%x00%B"
    flags = ("-z", "--reverse", "--no-show-signature", "--encoding=UTF-8", layout)
    log = git.query(root, "log", *flags, *history.own_commits, "--").decode(errors="replace")
    fields = iter(log.split("\0"))
    trailers: list[Trailer] = []
    for commit, listed, message in zip(fields, fields, fields, strict=False):
        values = listed.splitlines()
        trailers += (Trailer(commit, value) for value in values)
        lines = _LINE.findall(message)
        trailers += (Trailer(commit, value, True) for value in lines[: len(lines) - len(values)])
    return trailers
