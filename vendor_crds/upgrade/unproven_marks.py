"""Objects that only a mark spares, where git does not show that the live object has the mark."""

from __future__ import annotations

from collections.abc import Iterator

from vendor_crds.findings import Finding
from vendor_crds.judging.certainty import at_object, of_crd
from vendor_crds.model import deletion
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.deletion import Stays
from vendor_crds.model.ignore_rules import ignored_paths
from vendor_crds.model.resources import Owner, Resource
from vendor_crds.upgrade import holds, state
from vendor_crds.upgrade.change import ClusterChange
from vendor_crds.upgrade.pruning import Pruning
from vendor_crds.upgrade.removals import place_of

# The fields of an owner's spec that can spare its objects.
_PROTECTING = ("prune", "deletionPolicy", "patches", "commonMetadata", "postRenderers", "values")


def doubts(change: ClusterChange) -> Iterator[Finding]:
    yield from _about_marks(change)
    for old, fate in change.departures:
        is_left = fate == Stays() and not (
            deletion.is_spared(old) or change.identities.at_head(old)
        )
        if is_left and old.holds_data and (why := _why_spec_is_unproven(old.owner)):
            cause = f"it is deleted unless the live {old.owner.label} has the spec in git: {why}"
            yield _doubt(old, cause, change)


def _doubt(old: Resource, cause: str, change: ClusterChange) -> Finding:
    remedy = "Look with `kubectl get -o yaml`, and add by hand what is missing."
    finding = Finding("warning", "protection-unproven", cause, remedy, impact="risk")
    file, line = place_of(old, change.head)
    finding = at_object(old, finding)._replace(file=file, line=line)
    return of_crd(finding, old.crd) if old.is_crd else finding


def _about_marks(change: ClusterChange) -> Iterator[Finding]:
    spared = (old for old, fate in change.departures if fate == Stays() and deletion.is_spared(old))
    reasons = {old: why for old in spared if (why := _why_unproven(old, change.before))}
    pruning = Pruning(change.identities, unmarked=reasons)
    for old in change.before.resources if reasons else ():
        is_at_stake = pruning.fate_of(old) != Stays() and change.pruning.fate_of(old) == Stays()
        if is_at_stake and (old.holds_data or state.may_hold_state(old)):
            marked = old if old in reasons else next(iter(reasons))
            cause = (
                f"it is deleted unless the live {marked.label} has "
                f"`{deletion.protecting_mark(marked.owner)}`, which may never have arrived: "
                f"{reasons[marked]}"
            )
            yield _doubt(old, cause, change)


def _why_unproven(resource: Resource, cluster: Cluster) -> str:
    owner = resource.owner
    if mark := resource.update_opt_out:
        return f"with `{mark}`, {owner.label} does not update it"
    key = deletion.protecting_mark(owner).partition(":")[0]
    place = ["metadata", "annotations" if key in resource.annotations else "labels", key]
    if any(path == place[: len(path)] for path in ignored_paths(resource)):
        return f"an `ignore` rule of {owner.label} covers it"
    if key in repr(owner.spec) and (why := _why_spec_is_unproven(owner)):
        return why
    hold = holds.suspension(owner, cluster)
    return hold.why if hold else ""


def _why_spec_is_unproven(owner: Owner) -> str:
    definition = owner.definition
    if definition and (mark := definition.update_opt_out):
        return f"with `{mark}`, {definition.owner.label} does not update {owner.label}"
    paths = ignored_paths(definition) if definition else []
    if any(path == ["spec"] or (path[:1] == ["spec"] and path[1] in _PROTECTING) for path in paths):
        return f"an `ignore` rule covers the spec of {owner.label}"
    return ""
