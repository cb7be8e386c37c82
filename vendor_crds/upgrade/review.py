"""All that a change does to one cluster: its account is drawn up, and the rules go through it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from vendor_crds.findings import Finding
from vendor_crds.judging import reporting, validating
from vendor_crds.judging.catalog import Catalog
from vendor_crds.judging.certainty import at_object
from vendor_crds.judging.consent import Consent
from vendor_crds.judging.coverage import Coverage
from vendor_crds.judging.judges import Judges
from vendor_crds.model.resources import FLUX_KUSTOMIZATION, Resource
from vendor_crds.upgrade import (
    admission,
    flux_changes,
    gaps,
    holds,
    ignored_values,
    indirect,
    refusals,
    releases,
    stalls,
    unproven_marks,
)
from vendor_crds.upgrade.account import Account
from vendor_crds.upgrade.built_in_changes import BuiltInReview
from vendor_crds.upgrade.change import ClusterChange
from vendor_crds.upgrade.crd_update import CrdUpdate
from vendor_crds.upgrade.deletions import Deletions
from vendor_crds.upgrade.hazards import new_hazards
from vendor_crds.upgrade.objects import ObjectReview
from vendor_crds.upgrade.references import dangling
from vendor_crds.upgrade.removals import Removal, removal_of
from vendor_crds.upgrade.stale_crds import Staleness, missing_when_rebuilt

Verb = Literal["changed", "added", "removed", "moved"]


class CrdOutcome(NamedTuple):
    """What becomes of one CRD, for the report's table."""

    verb: Verb
    old: Resource | None
    new: Resource | None
    affected: Sequence[Resource]
    descriptions: int = 0
    # Whether a gap may hold more objects that it affects.
    may_affect_more: bool = False


class Review(NamedTuple):
    findings: list[Finding]
    outcomes: list[CrdOutcome]
    # The built-in objects that the API server refuses.
    refused: list[Resource]


def review(
    change: ClusterChange,
    consent: Consent,
    coverage: Coverage,
    judges: Judges,
    paths: Sequence[Path],
) -> Review:
    """With `paths`, only the objects that are written or built there are judged."""
    if change.is_idle:
        return Review(list(map(gaps.untouched, change.built.gaps)), [], [])
    account = Account(change, paths)
    deletions = Deletions(change, account)
    built_ins = BuiltInReview(change, account, coverage, deletions, judges.ask)
    objects = ObjectReview(change, account, coverage, deletions, built_ins, judges.find_flux_crd)
    findings, outcomes = [*deletions.findings(), *objects.findings()], []
    for update in account.crds:
        findings += _about_update(update, change, account, objects)
        verb: Verb = "changed" if update.old else "added"
        affected = objects.affected[update]
        outcome = CrdOutcome(verb, update.old, update.new, affected, update.descriptions)
        is_hidden = update.accepts_less and _has_hidden_users(update.new, change)
        outcomes.append(outcome._replace(may_affect_more=is_hidden))
    narrowed = [update.new for update in account.crds if update.accepts_less]
    narrowed += flux_changes.narrowed(change, judges.find_flux_crd)
    for old, successor, about_it, users in _removals(change, account):
        findings += about_it
        outcome = CrdOutcome("moved" if successor else "removed", old, successor, users)
        is_hidden = not successor and _has_hidden_users(old, change)
        outcomes.append(outcome._replace(may_affect_more=is_hidden))
        for user in users:
            coverage.add(user)
        # It was found unused, which a gap may prove wrong.
        if successor is None and all(finding.impact == "risk" for finding in about_it):
            narrowed.append(old)
    for resource, finding in missing_when_rebuilt(change):
        coverage.add(resource)
        findings.append(finding)
    findings += _health_checks(change, paths)
    findings += releases.findings(change)
    findings += stalls.findings(change, account, paths)
    findings += holds.findings(change, account)
    findings += holds.dead_ends(change)
    account.add_doubts(unproven_marks.doubts(change))
    findings += admission.findings(change)
    findings += refusals.of_crds(findings, change, deletions)
    findings += deletions.counted()
    findings += _brought_along(change)
    findings += dangling.findings(change, paths)
    account.add_doubts(ignored_values.doubts(change, paths))
    findings += new_hazards(change, consent)
    findings += gaps.findings(change, account, narrowed)
    account.add_doubts(indirect.of_owners(change))
    account.add_doubts(_merged_clusters(change, outcomes))
    account.add_doubts(flux_changes.unchecked_release(change, judges.find_flux_crd))
    account.add_doubts(flux_changes.lost_external_artifacts(change))
    return Review([*findings, *account.remainder()], outcomes, built_ins.refused)


def _has_hidden_users(crd: Resource, change: ClusterChange) -> bool:
    return any(gaps.may_use(gap, crd) for gap in change.built.gaps)


def _about_update(
    update: CrdUpdate, change: ClusterChange, account: Account, objects: ObjectReview
) -> Iterator[Finding]:
    from vendor_crds.upgrade import cel_changes

    staleness = Staleness(update, change)
    if staleness.is_updated != "never":
        for resource, finding in releases.unreadable_manifests(update, change):
            objects.hurt[update].add((resource.version, ("apiVersion",)))
            objects.affected[update].append(resource)
            yield finding
    yield from cel_changes.findings(update, change.kube_versions[1])
    yield from staleness.about_the_crd(update.findings(objects.hurt[update]))
    account.settle(update, but=staleness.doubts())


def _removals(change: ClusterChange, account: Account) -> Iterator[Removal]:
    for departure in account.departures:
        if departure.resource.is_crd:
            account.settle(departure)
            if removal := removal_of(departure, change):
                yield removal


def _merged_clusters(change: ClusterChange, outcomes: Sequence[CrdOutcome]) -> Iterator[Finding]:
    """Another cluster's copy of a CRD may have hidden what happens to this one."""
    changed = {copy.name for outcome in outcomes for copy in (outcome.old, outcome.new) if copy}
    for cluster in (change.before, change.after) if changed else ():
        twice = reporting.applied_from_several_starts(cluster)
        yield from (finding for crd, finding in twice if crd.name in changed)


def _health_checks(change: ClusterChange, paths: Sequence[Path]) -> Iterator[Finding]:
    def unserved(resource: Resource | None, catalog: Catalog) -> dict[str, Finding]:
        return dict(validating.unserved_health_checks(resource, catalog)) if resource else {}

    for resource in change.after.by_kind.get(FLUX_KUSTOMIZATION, ()):
        if resource not in change.untouched and (not paths or resource.is_within(paths)):
            known = unserved(change.earlier(resource), change.old_crds)
            for named, finding in unserved(resource, change.new_crds).items():
                if named not in known:
                    yield finding._replace(impact="risk")


def _brought_along(change: ClusterChange) -> Iterator[Finding]:
    declared = change.head.declarations
    cause = "a new object that is no CRD will be applied along with them"
    remedy = "Review it, or keep it out with `# vendor-crds: only=crds`."
    finding = Finding("warning", "object-added", cause, remedy, impact="risk")
    for resource in change.after.resources:
        is_upstreams = resource.file in declared.vendored or resource.file in declared.bundles
        if is_upstreams and not resource.is_crd and change.earlier(resource) is None:
            yield at_object(resource, finding)
