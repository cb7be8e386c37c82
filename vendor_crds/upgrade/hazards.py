"""The warnings of `audit` that a change introduces."""

from __future__ import annotations

from collections.abc import Iterator

from vendor_crds.findings import Finding
from vendor_crds.ownership.groups import warnings
from vendor_crds.ownership.hazards import hazards_of
from vendor_crds.upgrade.change import ClusterChange


def new_hazards(change: ClusterChange) -> Iterator[Finding]:
    now = [
        hazard for hazard in hazards_of(change.after, change.head, change.new_crds) if hazard.crds
    ]
    if not now:
        return
    earlier = hazards_of(change.before, change.base, change.old_crds)
    known = {
        (hazard.rule, hazard.culprit.id, crd.name) for hazard in earlier for crd in hazard.crds
    }
    culprits = {(rule, culprit) for rule, culprit, _ in known}
    # What could not be built at the base may have had the same hazard.
    unbuilt = {gap.owner.id for gap in change.before.gaps if gap.kind != "partial"}
    unbuilt -= {gap.owner.id for gap in change.after.gaps}
    for hazard in now:
        # A further CRD under a setting that is known to be dangerous is no news.
        is_known = (hazard.rule, hazard.culprit.id) in culprits
        crds = [
            crd
            for crd in hazard.crds
            if (hazard.rule, hazard.culprit.id, crd.name) not in known
            if crd.id in change.before.by_id or not is_known
            if unbuilt.isdisjoint((crd.owner.id, hazard.culprit.id))
        ]
        for finding in warnings(hazard._replace(crds=crds), change.decisions):
            yield finding._replace(impact="risk")
