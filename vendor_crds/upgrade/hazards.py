"""The warnings of `audit` that a change introduces."""

from __future__ import annotations

from collections.abc import Iterator

from vendor_crds.audit.groups import warnings
from vendor_crds.audit.hazards import hazards_of
from vendor_crds.findings import Finding
from vendor_crds.judging.consent import Consent
from vendor_crds.model.resources import Resource
from vendor_crds.upgrade.change import ClusterChange


def new_hazards(change: ClusterChange, consent: Consent) -> Iterator[Finding]:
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
    unbuilt = {gap.owner.id for gap in change.before.gaps if not gap.is_partial}
    unbuilt -= {gap.owner.id for gap in change.after.gaps}
    for hazard in now:
        # A further CRD under a setting that is known to be dangerous is no news.
        is_known = (hazard.rule, hazard.culprit.id) in culprits
        crds = [
            crd
            for crd in hazard.crds
            if (hazard.rule, hazard.culprit.id, crd.name) not in known
            if crd.id in change.before.by_id or not is_known or hazard.deadlock
            if unbuilt.isdisjoint((crd.owner.id, hazard.culprit.id))
        ]
        if hazard.deadlock and (missing := _missing_at_base(crds, change)):
            deadlock = hazard._replace(crds=missing, cause=hazard.deadlock)
            for finding in warnings(deadlock, consent, change.built.name):
                yield finding._replace(level="error", impact="breaks")
            crds = [crd for crd in crds if crd not in missing]
        for finding in warnings(hazard._replace(crds=crds), consent, change.built.name):
            yield finding._replace(impact="risk")


def _missing_at_base(crds: list[Resource], change: ClusterChange) -> list[Resource]:
    """Nothing at the base shows these CRDs on the cluster: no copy, and no object of their kind."""
    known = {*change.old_crds.by_kind, *change.before.by_kind}
    return [crd for crd in crds if (crd.crd.group, crd.crd.kind) not in known]
