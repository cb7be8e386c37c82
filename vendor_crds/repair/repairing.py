"""Making the moves that change nothing else, all together or not at all."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from vendor_crds.files.kustomizations import NAMES
from vendor_crds.files.transaction import write_files
from vendor_crds.findings import Finding, count
from vendor_crds.judging.certainty import at_object
from vendor_crds.model.resources import Owner, Resource
from vendor_crds.model.revision import Revision
from vendor_crds.repair.drafting import Drafter
from vendor_crds.upgrade.version_moves import Move

_CHANGES_MORE = "moving it would change more than that, as where a patch names its old version"


class Repair(NamedTuple):
    made: Sequence[Move]
    files: Sequence[Path]
    left: Sequence[Move]

    @property
    def summary(self) -> str:
        if not self.made:
            return "`--fix` changed no file."
        return f"`--fix` moved {described(self.made)}, in {count(len(self.files), 'file')}."

    def findings(self) -> Iterator[Finding]:
        for move in self.left:
            cause = f"`--fix` did not move it to {move.new}: {move.why_not}"
            yield at_object(move.resource, Finding("warning", "not-fixed", cause), *move.path)


def described(moves: Sequence[Move]) -> str:
    objects = sum(move.is_of_object for move in moves)
    numbers = {"manifest": objects, "health check": len(moves) - objects}
    what = " and ".join(count(number, noun) for noun, number in numbers.items() if number)
    return f"{what} to {', '.join(sorted({move.new for move in moves}))}"


def repair(
    root: Path, moves: Sequence[Move], build: Callable[[Mapping[Path, bytes]], Revision]
) -> Repair:
    """`build` gives the working tree's clusters, with these files in place of its own."""
    if not moves:
        return Repair([], [], [])
    before = build({})
    drafter = Drafter(_patch_files(root, before))
    moves = [move._replace(why_not=move.why_not or drafter.why_not(move)) for move in moves]
    while made := [move for move in moves if not move.why_not]:
        drafts = drafter.drafts(made)
        if not (harmed := list(_harmed(before, build(drafts), made))):
            write_files(root, drafts)
            return Repair(made, list(drafts), [move for move in moves if move.why_not])
        blamed = _blamed(made, harmed)
        moves = [move._replace(why_not=_CHANGES_MORE) if move in blamed else move for move in moves]
    return Repair([], [], moves)


def _patch_files(root: Path, revision: Revision) -> list[Path]:
    read = {root / name for cluster in revision.clusters for name in cluster.files}
    read -= {one.file for cluster in revision.clusters for one in cluster.resources}
    read -= set(revision.declarations.vendored)
    return sorted(one for one in read if one.name not in NAMES and not one.is_symlink())


def _harmed(before: Revision, after: Revision, moves: Sequence[Move]) -> Iterator[Resource | Owner]:
    """The objects that differ in more than the moved versions, and the builds that break."""
    renames = {(json.dumps(move.old), json.dumps(move.new)) for move in moves}

    def text_of(resource: Resource) -> str:
        text = json.dumps(resource.body, sort_keys=True)
        for old, new in renames:
            text = text.replace(old, new)
        return text

    for old, new in zip(before.clusters, after.clusters, strict=True):
        known = {gap.owner.id for gap in old.gaps}
        if broken := [gap.owner for gap in new.gaps if gap.owner.id not in known]:
            yield from broken
            continue
        for resource in old.resources:
            copies = new.by_id.get(resource.id, ())
            is_same = any(not resource.differs_from(copy) for copy in copies)
            if not is_same and text_of(resource) not in map(text_of, copies):
                yield resource


def _blamed(moves: Sequence[Move], harmed: Sequence[Resource | Owner]) -> Sequence[Move]:
    """The moves of the harmed objects, or else those of their owners, or else all."""
    places = {one.place for one in harmed if isinstance(one, Resource)}
    owners = {one.owner.id if isinstance(one, Resource) else one.id for one in harmed}
    return (
        [move for move in moves if move.resource.place in places]
        or [move for move in moves if move.resource.owner.id in owners]
        or moves
    )
