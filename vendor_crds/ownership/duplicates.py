"""CRDs that two owners apply to one cluster."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from vendor_crds.cluster.model import Cluster, Declarations, Resource
from vendor_crds.findings import Finding, shown
from vendor_crds.ownership.groups import place_of
from vendor_crds.validation.reporting import Decisions


def applied_twice(
    cluster: Cluster, declarations: Declarations, decisions: Decisions
) -> Iterator[Finding]:
    by_id = defaultdict(list)
    for crd in cluster.crds:
        by_id[crd.id].append(crd)
    for first, second in (pair for copies in by_id.values() for pair in combinations(copies, 2)):
        if not _meet(first, second, declarations):
            continue
        places = [shown(place_of(copy)) for copy in (first, second)]
        cause = f"vendored in both {places[0]} and {places[1]}, for one cluster"
        remedy = (
            "Protect both with `vendor-crds audit --fix`, let that apply, then drop one with "
            "exclude=."
        )
        if places[0] == places[1]:
            cause = f"both {first.owner.label} and {second.owner.label} apply it"
            remedy = "Run `vendor-crds audit --fix`, let that apply, then drop it from one of them."
        elif not first.owner.is_applied:
            remedy += " If they serve different clusters, say so with manifests=."
        place = place_of(second) if second.origin.via else second.file
        finding = Finding(
            "warning", "two-owners", cause, remedy, place, crd=second.name, subject=second.name
        )
        yield decisions.weigh(decisions.weigh(finding, first.origin), second.origin)


def _meet(first: Resource, second: Resource, declarations: Declarations) -> bool:
    if first.owner.is_applied and second.owner.is_applied:
        return first.owner.id != second.owner.id
    if first.owner.kind != "Path" or second.owner.kind != "Path" or first.file == second.file:
        return False
    ours, theirs = (declarations.manifests_of(copy.origin) for copy in (first, second))
    overlaps = (
        one.is_relative_to(other) or other.is_relative_to(one) for one in ours for other in theirs
    )
    return not ours or not theirs or any(overlaps)
