"""`audit`: one revision in, and out a row for each dependency and every warning."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vendor_crds.cluster.model import Cluster, OwnerKind, Resource, Revision
from vendor_crds.findings import Finding, shown
from vendor_crds.kube.values import JsonObject
from vendor_crds.ownership import charts, duplicates, ordering, protection
from vendor_crds.ownership.groups import (
    CrdGroup,
    Hazard,
    groups_of,
    kustomization_of,
    place_of,
    warnings,
)
from vendor_crds.validation import reporting
from vendor_crds.validation.catalog import Catalog
from vendor_crds.validation.coverage import identity
from vendor_crds.validation.reporting import Decisions


class Audit(NamedTuple):
    dependencies: list[JsonObject]
    findings: list[Finding]
    # Each kustomization that lacks protection, with the kinds of owner that it needs it against.
    unprotected: dict[Path, set[OwnerKind]]


class _Use(NamedTuple):
    """A group of CRDs in one cluster."""

    cluster: Cluster
    group: CrdGroup
    users: list[Resource]
    charts: list[charts.Related]


def audit(revision: Revision, paths: Sequence[Path] = ()) -> Audit:
    """With `paths`, only the CRDs that are written or built there."""
    findings = list(revision.declarations.problems)
    uses: defaultdict[object, list[_Use]] = defaultdict(list)
    unprotected: defaultdict[Path, set[OwnerKind]] = defaultdict(set)
    for cluster in revision.clusters:
        catalog = Catalog(cluster, revision.declarations)
        decisions = Decisions(revision, cluster.name)
        crds = [
            crd
            for crd in (*cluster.crds, *cluster.bootstrap)
            if crd.owner.kind != "Loose" and (not paths or crd.is_within(paths))
        ]
        found = list(duplicates.applied_twice(cluster, revision.declarations, decisions))
        found = [finding for finding in found if any(finding.crd == crd.name for crd in crds)]
        hazards = [*_protection_hazards(crds), *ordering.applied_too_early(cluster, catalog)]
        for group in groups_of(crds, revision):
            related = list(charts.related(group, cluster, revision.declarations))
            if group.owner.kind != "Bootstrap" or group.crds[0].id not in cluster.by_id:
                hazards += (
                    hazard for chart in related for hazard in charts.conflicts(group, chart)
                )
            use = _Use(cluster, group, list(_users(group, cluster, catalog)), related)
            uses[group.place, group.dependency].append(use)
        audited = set(crds)
        for hazard in hazards:
            hazard = hazard._replace(crds=[crd for crd in hazard.crds if crd in audited])
            found += warnings(hazard, decisions)
        for crd in _in_need_of_patch(crds, hazards, decisions):
            if kustomization := kustomization_of(crd):
                unprotected[kustomization].add(crd.owner.kind)
        for gap in cluster.gaps:
            found.append(decisions.weigh_gap(reporting.gap_finding(gap, "warning"), gap))
        findings += reporting.in_cluster(found, cluster)
    return Audit(list(map(_described, uses.values())), reporting.finished(findings), unprotected)


def _protection_hazards(crds: Sequence[Resource]) -> Iterator[Hazard]:
    together = defaultdict(list)
    for crd in crds:
        together[crd.owner, place_of(crd)].append(crd)
    for members in together.values():
        yield from protection.hazards(members)


def _in_need_of_patch(
    crds: Sequence[Resource], hazards: Sequence[Hazard], decisions: Decisions
) -> Iterator[Resource]:
    for hazard in hazards:
        if hazard.rule in protection.FIXABLE and hazard.culprit.kind != "ResourceSet":
            yield from (
                crd
                for crd in hazard.crds
                if not decisions.accepts(hazard.rule, crd.name, crd.origin)
            )
    # With no owner in sight, Flux is set up elsewhere, and may well prune.
    yield from (crd for crd in crds if not crd.owner.is_applied and protection.is_prunable(crd))


def _users(group: CrdGroup, cluster: Cluster, catalog: Catalog) -> Iterator[Resource]:
    for copy in group.crds:
        for resource in cluster.by_kind.get((copy.crd.group, copy.crd.kind), ()):
            if copy in catalog.copies_for(resource):
                yield resource


def _described(uses: Sequence[_Use]) -> JsonObject:
    group = uses[0].group
    related = {
        (chart.release.chart, chart.owner.name.rpartition("/")[2], chart.installs): None
        for use in uses
        for chart in use.charts
    }
    return {
        "file": shown(group.place),
        "dependency": group.dependency.name,
        "version": group.dependency.version,
        "crds": sorted({crd.name for use in uses for crd in use.group.crds}),
        "manifests": len({identity(user) for use in uses for user in use.users}),
        "charts": [
            {"chart": chart, "release": release, "installs_crds": installs}
            for chart, release, installs in related
        ],
        "owners": sorted({use.group.owner.label for use in uses if use.group.owner.is_applied}),
        "clusters": sorted({use.cluster.name for use in uses if use.cluster.has_root}),
    }
