"""The rules for the gaps on the account, and for the builds that the change breaks."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from vendor_crds.findings import Finding, Level, some
from vendor_crds.judging import reporting
from vendor_crds.judging.reporting import gap_finding
from vendor_crds.kube.values import Json
from vendor_crds.model.gaps import Gap
from vendor_crds.model.resources import Resource
from vendor_crds.upgrade.account import Account
from vendor_crds.upgrade.change import ClusterChange

# A value's key, after its parent's.
_IMAGE_KEY = re.compile(
    r"(?i).*image(?:_?tag)?|.*images?\.(?:tag|digest|sha|repository|registry|newTag|newName)"
)
_LOOK_AT_THE_CLUSTER = (
    "Compare what it holds on the cluster, as `flux tree` lists it, with `vendor-crds build`."
)


def findings(
    change: ClusterChange, account: Account, narrowed: Sequence[Resource]
) -> Iterator[Finding]:
    """`narrowed` are the CRDs that accept less than they did."""
    failed, new = set(change.newly_failed), set(change.new_gaps)
    for gap in change.built.gaps:
        if gap in failed:
            account.settle(gap)
            yield gap_finding(gap, "error", "build-failed")._replace(impact="breaks")
        elif gap in new and not _only_images_change(gap, change):
            account.settle(
                gap, but=[_doubt(gap, f"{_what_changes(gap, change)}, and {_state(gap)}")]
            )
        elif _is_deleted_with_its_owner(gap, change):
            lead = f"it is deleted with all that it holds, even if it comes back, and {_state(gap)}"
            account.settle(gap, but=[_doubt(gap, lead)._replace(remedy=_LOOK_AT_THE_CLUSTER)])
        elif names := sorted({copy.name for copy in narrowed if may_use(gap, copy)}):
            cause = f"it {_state(gap)}, and may use {some(names, 3)}, which will accept less"
            remedy = "Make it buildable, or check yourself that its objects fit."
            account.settle(gap, but=[_one_of_many(gap, "warning", cause, remedy)])
        else:
            account.settle(gap)
            yield untouched(gap)
    for gap in change.closed_gaps:
        # Nothing is pruned from a folder that no cluster applies.
        held_nothing = gap.kinds == frozenset() or gap.owner.kind == "Bootstrap"
        doubt = _doubt(gap, "git does not show what it has left on the cluster. Before the change")
        account.settle(
            gap, but=[] if held_nothing else [doubt._replace(remedy=_LOOK_AT_THE_CLUSTER)]
        )
    yield from _newly_unset_variables(change)


def untouched(gap: Gap) -> Finding:
    return _one_of_many(gap, "notice", f"it {_state(gap)}, and the change does not touch it")


def _one_of_many(gap: Gap, level: Level, cause: str, remedy: str = "") -> Finding:
    """A hundred unreachable charts have to read as one finding."""
    detail = " ".join(gap.reason.splitlines()[:2])
    return gap_finding(gap, level)._replace(cause=cause, remedy=remedy, detail=detail)


def _doubt(gap: Gap, lead: str) -> Finding:
    return gap_finding(gap, "warning")._replace(cause=f"{lead}: {gap.reason}")


def _state(gap: Gap) -> str:
    return "could be built only in part" if gap.is_partial else "could not be built"


def _what_changes(gap: Gap, change: ClusterChange) -> str:
    earlier, definition = change.earlier_gaps(gap), gap.owner.definition
    changed = gap.reads.differences(earlier[0].reads) if earlier else []
    changed += change.unclaimed_changes(gap)
    if not changed or (definition and definition.label in changed):
        return "it changes"
    return f"it may read what changes ({some(changed, 3)})"


def _only_images_change(gap: Gap, change: ClusterChange) -> bool:
    """Hidden values decide which objects a chart renders. The name of an image does not."""

    def decisive(one: Gap) -> Json:
        release, definition = one.owner.release, one.owner.definition
        objects = dict(one.reads.objects)
        if definition and definition.label in objects:
            objects[definition.label] = _without_images(objects[definition.label])
        return release and release.chart_digest, one.reads.files, objects

    earlier = change.earlier_gaps(gap)
    is_candidate = gap.kind == "values-hidden" and not change.unclaimed_changes(gap)
    return is_candidate and decisive(gap) in map(decisive, earlier)


def _without_images(value: Json, parent: str = "") -> Json:
    if isinstance(value, list):
        return [_without_images(item, parent) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _without_images(child, key)
        for key, child in value.items()
        if isinstance(child, dict | list | bool) or not _IMAGE_KEY.fullmatch(f"{parent}.{key}")
    }


def _is_deleted_with_its_owner(gap: Gap, change: ClusterChange) -> bool:
    """The same gap on both sides, but a rename or a move above it deletes the owner on the way."""
    return any(
        earlier.kinds != frozenset() and change.pruning.is_cascading(earlier.owner)
        for earlier in change.earlier_gaps(gap)
    )


def may_use(gap: Gap, copy: Resource) -> bool:
    is_elsewhere = copy.owner.is_applied and copy.owner.destination != gap.owner.destination
    return not is_elsewhere and gap.may_hold(copy.crd.group, copy.crd.kind)


def _newly_unset_variables(change: ClusterChange) -> Iterator[Finding]:
    known: defaultdict[object, set[str]] = defaultdict(set)
    for resource in change.before.resources:
        if resource.unset_variables:
            known[resource.owner.id].update(resource.unset_variables)
            # An object that moves to another owner brings its variables along.
            known[resource.id].update(resource.unset_variables)
    for owner, resources in reporting.with_unset_variables(change.after).items():
        for resource in resources:
            if names := resource.unset_variables - known[owner.id] - known[resource.id]:
                yield reporting.unset_variables(resource, names)._replace(impact="breaks")
