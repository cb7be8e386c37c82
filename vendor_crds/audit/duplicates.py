"""CRDs that two owners apply to one cluster."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from vendor_crds.audit import charts
from vendor_crds.audit.groups import Hazard, place_of
from vendor_crds.findings import shown
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.resources import Resource
from vendor_crds.model.revision import Declarations


def applied_twice(cluster: Cluster, declarations: Declarations) -> Iterator[Hazard]:
    by_id = defaultdict(list)
    for crd in cluster.crds:
        by_id[crd.id].append(crd)
    shared = defaultdict(list)
    for copies in by_id.values():
        # A chart comes second, since it is the one to blame.
        copies.sort(key=lambda copy: bool(copy.placement))
        for first, second in combinations(copies, 2):
            if _meet(first, second, declarations):
                key = (
                    first.owner,
                    place_of(first),
                    second.owner,
                    place_of(second),
                    second.placement,
                )
                shared[key].append((first, second))
    for pairs in shared.values():
        first, second = pairs[0]
        field, cause, remedy = _advice(first, second)
        crds = [copy for pair in pairs for copy in pair]
        yield Hazard("two-owners", crds, second.owner, field, cause, remedy)


def _advice(first: Resource, second: Resource) -> tuple[tuple[str, ...], str, str]:
    places = [shown(place_of(copy)) for copy in (first, second)]
    if second.placement:
        other = first.owner.label if first.placement else places[0]
        if second.placement == "crds":
            cause = f"its chart's crds/ holds {{crds}} of {other}"
            return ("upgrade", "crds"), cause, "Set both `install.crds` and `upgrade.crds` to Skip."
        cause = f"its chart's templates render {{crds}} of {other}"
        return ("values",), cause, charts.SWITCH_OFF_SAFELY
    if places[0] == places[1]:
        remedy = (
            "Run `vendor-crds audit --fix`, let that apply, then drop them from one of the two."
        )
        return ("path",), f"it applies {{crds}} that {first.owner.label} applies too", remedy
    cause = f"both {places[0]} and {places[1]} hold {{crds}}, for one cluster"
    remedy = (
        "Protect both with `vendor-crds audit --fix`, let that apply, then drop one with exclude=."
    )
    if not first.owner.is_applied:
        remedy += " If they serve different clusters, say so with manifests=."
    return ("path",), cause, remedy


def _meet(first: Resource, second: Resource, declarations: Declarations) -> bool:
    if first.owner.is_applied and second.owner.is_applied:
        return first.owner.id != second.owner.id
    if second.placement and first.owner.kind == "Path":
        scope = declarations.manifests_of(first.origin)
        return not scope or second.is_within(scope)
    if first.owner.kind != "Path" or second.owner.kind != "Path" or first.file == second.file:
        return False
    ours, theirs = (declarations.manifests_of(copy.origin) for copy in (first, second))
    overlaps = (
        one.is_relative_to(other) or other.is_relative_to(one) for one in ours for other in theirs
    )
    return not ours or not theirs or any(overlaps)
