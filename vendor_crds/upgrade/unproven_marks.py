"""Objects that only a mark spares, where git does not show that the live object has the mark."""

from __future__ import annotations

from collections.abc import Iterator

from vendor_crds.findings import Finding
from vendor_crds.judging.certainty import at_object, of_crd
from vendor_crds.model import deletion
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.deletion import Stays
from vendor_crds.model.ignore_rules import ignored_paths
from vendor_crds.model.resources import Resource
from vendor_crds.upgrade import holds, state
from vendor_crds.upgrade.change import ClusterChange
from vendor_crds.upgrade.pruning import Pruning
from vendor_crds.upgrade.removals import place_of


def doubts(change: ClusterChange) -> Iterator[Finding]:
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
            remedy = "Look with `kubectl get -o yaml`, and add the mark by hand if it is missing."
            finding = Finding("warning", "protection-unproven", cause, remedy, impact="risk")
            file, line = place_of(old, change.head)
            finding = at_object(old, finding)._replace(file=file, line=line)
            yield of_crd(finding, old.crd) if old.is_crd else finding


def _why_unproven(resource: Resource, cluster: Cluster) -> str:
    owner = resource.owner
    if mark := resource.update_opt_out:
        return f"with `{mark}`, {owner.label} does not update it"
    key = deletion.protecting_mark(owner).partition(":")[0]
    place = ["metadata", "annotations" if key in resource.annotations else "labels", key]
    if any(path == place[: len(path)] for path in ignored_paths(resource)):
        return f"an `ignore` rule of {owner.label} covers it"
    hold = holds.suspension(owner, cluster)
    return hold.why if hold else ""
