"""Which CRD became which. Only documents whose text changed are parsed."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from vendor_crds.files.kustomizations import NAMES, kustomization_in
from vendor_crds.inventory.appliers import Topology
from vendor_crds.inventory.crd_sets import CrdSet, set_of, sets_in
from vendor_crds.inventory.survey import Survey
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.yamlio import Document

_topology = cache(Topology)


class Sides(NamedTuple):
    """One set of CRDs, before and after. A side that does not exist has no files."""

    old: CrdSet
    new: CrdSet


class Pair(NamedTuple):
    sides: Sides
    old: KubeObject | None
    new: KubeObject | None
    # The set that an object entered as it left `sides`.
    moved_to: CrdSet | None = None

    @property
    def either(self) -> KubeObject:
        found = self.new or self.old
        assert found
        return found

    @property
    def scope(self) -> CrdSet:
        """Whose options hold. They may have left together with their kustomization."""
        after = self.moved_to or self.sides.new
        return after if after.kustomization else self.sides.old

    @property
    def crds(self) -> tuple[Crd, Crd] | None:
        return (Crd(self.old), Crd(self.new)) if self.old and self.new and self.new.is_crd else None


def sides_of_revisions(old: Survey, new: Survey, changed: Collection[Path]) -> list[Sides]:
    before, after = ({it.folder: it for it in sets_in(survey)} for survey in (old, new))
    # A kustomization also loses CRDs by dropping a folder from its list.
    for folder in {path.parent for path in changed if path.name in NAMES}:
        for survey, sets in ((old, before), (new, after)):
            if file := kustomization_in(survey, folder):
                sets[folder] = set_of(survey, file, strict=survey is new and folder in before)
    return [
        Sides(before.get(it) or CrdSet(old, it, {}), after.get(it) or CrdSet(new, it, {}))
        for it in sorted(before.keys() | after.keys())
    ]


def sides_of_paths(
    old_root: Path, old: Sequence[CrdSet], new_root: Path, new: Sequence[CrdSet]
) -> list[Sides]:
    if len(old) == len(new) == 1:
        return [Sides(old[0], new[0])]
    before = {it.folder.relative_to(old_root): it for it in old}
    after = {it.folder.relative_to(new_root): it for it in new}
    survey = (*old, *new)[0].survey
    return [
        Sides(
            before.get(it) or CrdSet(survey, old_root / it, {}),
            after.get(it) or CrdSet(survey, new_root / it, {}),
        )
        for it in sorted(before.keys() | after.keys())
    ]


def pairs(all_sides: Sequence[Sides]) -> list[Pair]:
    found = [pair for sides in all_sides for pair in _pairs(sides)]
    entered = {pair.new.identity: pair for pair in reversed(found) if pair.new and not pair.old}
    left = {pair.old.identity for pair in found if pair.old and not pair.new}
    result = []
    for pair in found:
        arrival = entered.get(pair.either.identity)
        if pair.new is None and _is_stray_copy(pair, all_sides):
            continue
        if pair.new is None and arrival and (pair.sides.old.is_loose or _is_applied(arrival)):
            result.append(pair._replace(new=arrival.new, moved_to=arrival.sides.new))
        elif pair.old or pair.either.identity not in left:
            result.append(pair)
    return result


def _is_applied(pair: Pair) -> bool:
    """A CRD that is put aside in some folder has left the cluster."""
    crd_set = pair.sides.new
    return not crd_set.is_loose or bool(_topology(crd_set.survey).appliers_of(pair.either.file))


def _is_stray_copy(pair: Pair, all_sides: Sequence[Sides]) -> bool:
    """Nothing applied it, and a kustomization held the real one."""
    old = pair.sides.old
    if not old.is_loose or _topology(old.survey).appliers_of(pair.either.file):
        return False
    return any(it.old.kustomization and _other_copy(it.old, pair.either) for it in all_sides)


def _pairs(sides: Sides) -> Iterator[Pair]:
    old, new = sides
    same = {
        it for it in old.files if it in new.files and old.survey.read(it) == new.survey.read(it)
    }
    is_repatched = old.patches != new.patches
    before, after = (
        list(it.documents(sorted(it.files.keys() - (() if is_repatched else same)))) for it in sides
    )
    shared = (
        set() if is_repatched else {_text(it) for _, it in before} & {_text(it) for _, it in after}
    )
    # What was broken before cannot be compared, and must not block its own repair.
    gone = old.parse((it for it in before if _text(it[1]) not in shared), strict=False)
    come = new.parse(it for it in after if _text(it[1]) not in shared)
    olds, news = ({_key(it): it for it in objects} for objects in (gone, come))
    for key in sorted(olds.keys() | news.keys()):
        pair = Pair(sides, olds.get(key), news.get(key))
        if pair.old and pair.new is None and pair.old.is_crd:
            pair = pair._replace(new=_other_copy(new, pair.old))
        if not (pair.old and pair.new and pair.old.body == pair.new.body):
            yield pair


def _text(document: Document) -> bytes:
    return document.text.strip()


def _key(found: KubeObject) -> str:
    return found.name if found.is_crd else found.identity


def _other_copy(crd_set: CrdSet, crd: KubeObject) -> KubeObject | None:
    """Dropping one of two copies removes nothing."""
    name = crd.name.encode()
    holders = [it for it in crd_set.files if name in (crd_set.survey.read(it) or b"")]
    documents = (it for it in crd_set.documents(holders) if name in it[1].text)
    return next((it for it in crd_set.parse(documents) if it.is_crd and it.name == crd.name), None)
