"""One pass over a repository: a row for each dependency, and every warning."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vendor_crds.findings import Finding, shown
from vendor_crds.inventory.appliers import Topology, may_share_cluster
from vendor_crds.inventory.crd_sets import CrdSet, sets_in
from vendor_crds.inventory.manifests import Manifests
from vendor_crds.inventory.patches import as_built
from vendor_crds.inventory.survey import Survey
from vendor_crds.kube.build import Kustomization
from vendor_crds.kube.values import JsonObject
from vendor_crds.ownership import charts, ordering, protection
from vendor_crds.ownership.holdings import Holding, holdings_of


class Audit(NamedTuple):
    dependencies: list[JsonObject]
    findings: list[Finding]
    # What each kustomization that lacks protection would be with it.
    fixes: dict[Path, bytes]


def audit(survey: Survey, paths: Sequence[Path], *, fix: bool = False) -> Audit:
    topology = Topology(survey)
    everywhere = [
        it for it in sets_in(survey) if not it.is_loose or any(map(topology.appliers_of, it.files))
    ]
    sets = [it for it in everywhere if any(map(it.place.is_relative_to, paths))]
    releases = list(charts.releases(topology))
    groups = {crd.group for it in sets for crd in it.crds}
    by_kind = Manifests(survey, [survey.root]).by_kind(groups)
    result = Audit([], list(ordering.vendored_twice(topology, sets)), {})
    for crd_set in sets:
        appliers = list(
            dict.fromkeys(it for file in crd_set.files for it in topology.appliers_of(file))
        )
        dangers = [it for applier in appliers for it in protection.dangers(crd_set, applier)]
        users = [
            (crd, found)
            for crd in crd_set.crds
            for found in by_kind[crd.group, crd.kind]
            if crd_set.serves(found.file)
            and may_share_cluster(*map(topology.clusters_of, (found.file, crd.object.file)))
        ]
        result.findings.extend(dangers)
        result.findings.extend(ordering.applied_too_early(topology, crd_set, users, everywhere))
        for holding in holdings_of(crd_set):
            related = charts.related(topology, holding, releases)
            result.findings.extend(
                it for release in related for it in charts.conflicts(holding, release)
            )
            names = {crd.name for crd in holding.crds}
            result.dependencies.append(
                _describe(holding, sum(it.name in names for it, _ in users), related)
            )
        result.findings.extend(crd_set.option_problems)
        in_danger = any(it.level == "warning" and it.rule in protection.FIXABLE for it in dangers)
        file = crd_set.kustomization
        # With no applier in sight, Flux is set up elsewhere, and may well prune.
        if fix and file and (in_danger or (not appliers and _is_unprotected(crd_set, file))):
            kinds = {it.is_flux for it in appliers} or {True}
            data = survey.read(file) or b""
            patched = protection.with_patch(
                file, data, for_flux=True in kinds, for_argo=False in kinds
            )
            result.fixes.update({file: patched} if patched != data else {})
    return result


def _is_unprotected(crd_set: CrdSet, file: Path) -> bool:
    via = [Kustomization.read(crd_set.survey, file)]
    built = (as_built(crd_set.survey, crd.object, via) for crd in crd_set.crds)
    return any(it and protection.flux_setting(it, "prune") != "disabled" for it in built)


def _describe(holding: Holding, manifests: int, related: list[charts.Release]) -> JsonObject:
    return {
        "file": shown(holding.crd_set.place),
        "dependency": holding.origin.dependency,
        "version": holding.origin.version,
        "crds": sorted(crd.name for crd in holding.crds),
        "manifests": manifests,
        "charts": [
            {"chart": it.chart, "release": it.written.name, "installs_crds": it.crd_settings()[0]}
            for it in related
        ],
    }
