"""Making the moves that change nothing else, all together or not at all."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vendor_crds.cluster.revision import build
from vendor_crds.cluster.snapshots import Snapshot
from vendor_crds.controllers.toolbox import Toolbox
from vendor_crds.files.kustomizations import NAMES
from vendor_crds.files.transaction import write_files
from vendor_crds.findings import Finding, count
from vendor_crds.judging.certainty import at_object
from vendor_crds.kube.values import Json
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.resources import Resource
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


def repair(head: Snapshot, moves: Sequence[Move], tools: Toolbox) -> Repair:
    """`head` is the revision that was judged. All its clusters are built, with their charts."""
    if not moves:
        return Repair([], [], [])
    before, root = build(head, tools), head.files.root
    drafter = Drafter(head.files, _patch_files(root, before))
    moves = [move._replace(why_not=move.why_not or drafter.why_not(move)) for move in moves]
    made: list[Move] = []

    def take(some: Sequence[Move]) -> None:
        """Halving finds the few moves that do harm."""
        files = head.files.with_contents(drafter.drafts([*made, *some]))
        if _only_versions_differ(before, build(head._replace(files=files), tools), moves):
            made.extend(some)
        elif len(some) > 1:
            take(some[: len(some) // 2])
            take(some[len(some) // 2 :])

    if possible := [move for move in moves if not move.why_not]:
        take(possible)
    if drafts := drafter.drafts(made):
        write_files(root, drafts)
    done = set(made)
    left = (move for move in moves if move not in done)
    return Repair(
        made, list(drafts), [one._replace(why_not=one.why_not or _CHANGES_MORE) for one in left]
    )


def _patch_files(root: Path, revision: Revision) -> list[Path]:
    read = {root / name for cluster in revision.clusters for name in cluster.files}
    read -= {one.file for cluster in revision.clusters for one in cluster.resources}
    read -= set(revision.declarations.vendored)
    return sorted(one for one in read if one.name not in NAMES and not one.is_symlink())


def _only_versions_differ(before: Revision, after: Revision, moves: Sequence[Move]) -> bool:
    renames = {move.old: move.new for move in moves}

    def moved(value: Json, key: str = "") -> Json:
        if isinstance(value, dict):
            return {name: moved(child, name) for name, child in value.items()}
        if isinstance(value, list):
            return list(map(moved, value))
        return renames.get(value, value) if key == "apiVersion" else value

    def is_alike(old: Resource, new: Resource) -> bool:
        return not old.differs_from(new) or moved(old.body) == moved(new.body)

    def parts(cluster: Cluster) -> object:
        return Counter(one.id for one in cluster.resources), {gap.owner.id for gap in cluster.gaps}

    return list(map(parts, before.clusters)) == list(map(parts, after.clusters)) and all(
        any(is_alike(resource, copy) for copy in new.by_id[resource.id])
        for old, new in zip(before.clusters, after.clusters, strict=True)
        for resource in old.resources
    )
