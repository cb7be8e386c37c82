"""`audit`: one revision in, and out its CRDs by dependency, with every warning."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vendor_crds.audit import listing, protection
from vendor_crds.audit.groups import Hazard, kustomization_of, warnings
from vendor_crds.audit.hazards import hazards_of
from vendor_crds.findings import Finding
from vendor_crds.judging import reporting
from vendor_crds.judging.catalog import Catalog
from vendor_crds.judging.consent import Consent
from vendor_crds.judging.finishing import finished, in_cluster
from vendor_crds.kube.values import JsonObject
from vendor_crds.model import deletion
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.gaps import Gap
from vendor_crds.model.resources import OwnerKind, Resource
from vendor_crds.model.revision import Revision


class Audit(NamedTuple):
    dependencies: list[JsonObject]
    crds: list[JsonObject]
    findings: list[Finding]
    # Each kustomization that lacks protection, with the kinds of owner that it needs it against.
    unprotected: dict[Path, set[OwnerKind]]


def audit(revision: Revision, consent: Consent, paths: Sequence[Path] = ()) -> Audit:
    """With `paths`, only the CRDs that are written or built there."""
    findings = [*revision.declarations.problems, *reporting.tables_without_effect(revision)]
    findings += reporting.clusters_not_found(revision)
    uses: list[listing.Use] = []
    unprotected: defaultdict[Path, set[OwnerKind]] = defaultdict(set)
    for cluster in revision.clusters:
        catalog = Catalog(cluster, revision.declarations)
        crds = [
            crd
            for crd in (*cluster.crds, *cluster.bootstrap)
            if crd.owner.kind != "Loose" and (not paths or crd.is_within(paths))
        ]
        audited = set(crds)
        hazards = [
            hazard._replace(crds=[crd for crd in hazard.crds if crd in audited])
            for hazard in hazards_of(cluster, revision, catalog)
        ]
        own = [finding for hazard in hazards for finding in warnings(hazard, consent, cluster.name)]
        own += (reporting.gap_finding(gap, "warning") for gap in _hiding_owners(cluster, revision))
        findings += in_cluster(own, cluster.name)
        uses += listing.uses(crds, cluster, revision, catalog)
        for crd in _in_need_of_patch(crds, hazards, consent, cluster.name):
            if kustomization := kustomization_of(crd):
                unprotected[kustomization].add(crd.owner.kind)
    return Audit(
        listing.by_dependency(uses), listing.by_crd(uses), finished(findings, consent), unprotected
    )


def _hiding_owners(cluster: Cluster, revision: Revision) -> Iterator[Gap]:
    """The gaps that may apply CRDs in git. The others are for `validate` to report."""
    root = revision.settings.file.parent
    crds = (one for one in (*cluster.crds, *cluster.bootstrap, *revision.unapplied) if one.is_crd)
    files = {one.file for one in crds if not one.origin.inside}
    return (gap for gap in cluster.gaps if any(root / name in files for name in gap.reads.files))


def _in_need_of_patch(
    crds: Sequence[Resource], hazards: Sequence[Hazard], consent: Consent, cluster: str
) -> Iterator[Resource]:
    for hazard in hazards:
        if hazard.rule in protection.FIXABLE and hazard.culprit.kind != "ResourceSet":
            yield from (
                crd
                for crd in hazard.crds
                if not consent.accepted_where(hazard.rule, crd.name, crd.origin.via, cluster)
            )
    # Helm deletes a CRD that its chart stops rendering, unless the live one has its keep policy.
    templated = {crd.id for crd in crds if crd.placement == "templates"}
    yield from (crd for crd in crds if crd.id in templated and not deletion.is_kept(crd))
    # With no owner in sight, Flux is set up elsewhere, and may well prune.
    yield from (crd for crd in crds if not crd.owner.is_applied and protection.is_prunable(crd))
