"""The top of a `diff` report: a row for each dependency that changed, and the headline."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, get_args

from vendor_crds import versions
from vendor_crds.findings import (
    Finding,
    Table,
    count,
    has_errors,
    manifests_with_errors,
    some,
    tally,
)
from vendor_crds.model.resources import Resource
from vendor_crds.model.revision import Revision
from vendor_crds.rules import Rule
from vendor_crds.upgrade.change import ClusterChange
from vendor_crds.upgrade.review import CrdOutcome, Verb

Verdict = Literal["safe", "unknown", "unsafe"]

_DATA: Sequence[tuple[Rule, str]] = (
    ("namespace-deleted", "Namespace"),
    ("volume-deleted", "volume"),
)


class Bump(NamedTuple):
    dependency: str
    old: str | None
    new: str | None
    # False if its chart could not be rendered in full, on either side.
    is_built: bool = True


def bumps_of(outcomes: Sequence[CrdOutcome], change: ClusterChange) -> dict[Bump, list[CrdOutcome]]:
    bumps: dict[Bump, list[CrdOutcome]] = {}
    for outcome in outcomes:
        bumps.setdefault(_bump_of(outcome, change.base, change.head), []).append(outcome)
    charts = {
        bump: bumps.pop(bump._replace(is_built=True), [])
        for bump in dict.fromkeys(_chart_bumps(change))
    }
    return bumps | charts


def _bump_of(outcome: CrdOutcome, base: Revision, head: Revision) -> Bump:
    before = outcome.old and base.dependency_of(outcome.old)
    after = outcome.new and head.dependency_of(outcome.new)
    either = after or before
    assert either
    # Two projects' version numbers have nothing to do with each other.
    old = before.version if before and before.name == either.name else base.version_of(either.name)
    return Bump(either.name, old, after.version if after else head.version_of(either.name))


def _chart_bumps(change: ClusterChange) -> Iterator[Bump]:
    """Each chart that comes, goes, or has other files than before."""
    before, after = (
        {owner.id: owner.release for owner in cluster.owners if owner.release}
        for cluster in (change.before, change.after)
    )
    gaps = (*change.before.gaps, *change.built.gaps)
    unbuilt = {gap.owner.id for gap in gaps if gap.kind != "partial"}
    for key in before | after:
        old, new, is_built = before.get(key), after.get(key), key not in unbuilt
        if old and new and old.chart == new.chart:
            is_comparable = old.is_rendered and new.is_rendered
            if old.version != new.version or (
                is_comparable and old.chart_digest != new.chart_digest
            ):
                yield Bump(new.chart, old.version, new.version, is_built)
            continue
        if old:
            yield Bump(old.chart, old.version, None, is_built)
        if new:
            yield Bump(new.chart, None, new.version, is_built)


def table(bumps: dict[Bump, list[CrdOutcome]], refused: Sequence[Resource]) -> Table:
    """A refused object counts for the chart that renders it."""
    by_chart = defaultdict(set)
    for resource in refused:
        by_chart[resource.origin.dependency, resource.origin.version].add(resource.manifest)
    rows = []
    for bump, outcomes in sorted(bumps.items(), key=lambda pair: pair[0].dependency):
        crds, number = _tally_crds(outcomes), _affected(outcomes)
        number += len(by_chart[bump.dependency, bump.new])
        is_whole = bump.is_built and not any(outcome.may_affect_more for outcome in outcomes)
        rows.append(
            [
                bump.dependency,
                versions.transition(bump.old, bump.new) if bump.old or bump.new else "-",
                (crds or "none") if bump.is_built else _at_least(crds),
                f"{number:,}" if is_whole else _at_least(f"{number:,}" if number else ""),
            ]
        )
    return Table(["Dependency", "Version", "CRDs changed", "Manifests affected"], rows)


def _at_least(known: str) -> str:
    return f"at least {known}" if known else "unknown"


def _tally_crds(outcomes: Sequence[CrdOutcome]) -> str:
    # A CRD that both changes and moves counts as moved, which is said last.
    copies = ((outcome.new or outcome.old, outcome.verb) for outcome in outcomes)
    verbs = Counter({copy.name: verb for copy, verb in copies if copy}.values())
    return ", ".join(f"{verbs[verb]} {verb}" for verb in get_args(Verb) if verbs[verb])


def _affected(outcomes: Sequence[CrdOutcome]) -> int:
    return len({resource.manifest for outcome in outcomes for resource in outcome.affected})


def verdict_of(findings: Sequence[Finding]) -> Verdict:
    if has_errors(findings):
        return "unsafe"
    return "unknown" if any(finding.is_undecided for finding in findings) else "safe"


def headline(findings: Sequence[Finding], outcomes: Sequence[CrdOutcome]) -> str:
    verdict = verdict_of(findings)
    return f"{verdict.capitalize()}. {_why(verdict, findings, outcomes)}"


def _why(verdict: Verdict, findings: Sequence[Finding], outcomes: Sequence[CrdOutcome]) -> str:
    if verdict == "unsafe":
        return f"Do not merge yet: {some(_harms(findings)) or tally(findings)}."
    if verdict == "unknown":
        return f"Could not tell whether this is safe: {some(_doubts(findings))}."
    to_review = f"; {tally(findings)} to review" if tally(findings) else ""
    if removed := {finding.subject for finding in findings if finding.rule == "object-removed"}:
        to_review = f"; it deletes {count(len(removed), 'object')}{to_review}"
    if not outcomes:
        return f"No CRD changed{to_review}."
    if affected := _affected(outcomes):
        return f"{count(affected, 'manifest')} affected, as accepted{to_review}."
    if any(finding.rule == "not-checked" for finding in findings):
        return f"Nothing that could be checked breaks{to_review}."
    return f"No manifest here breaks{to_review}."


def _harms(findings: Sequence[Finding]) -> Iterator[str]:
    errors = [finding for finding in findings if finding.level == "error"]
    for rule, noun in _DATA:
        if deleted := {error.subject for error in errors if error.rule == rule}:
            yield f"it deletes {count(len(deleted), noun)}"
    if recreated := {error.crd for error in errors if error.rule == "crd-recreated"}:
        yield f"a refused update deletes {count(len(recreated), 'CRD')}"
    if refused := {error.crd for error in errors if error.impact == "rejected"}:
        yield f"the API server will refuse {count(len(refused), 'CRD')}"
    if removed := {error.crd for error in errors if error.rule == "crd-removed"}:
        yield f"it removes {count(len(removed), 'CRD')}"
    if moved := {error.crd for error in errors if error.rule == "crd-moved"}:
        yield f"{count(len(moved), 'CRD')} may be deleted on the way"
    if failed := {error.subject for error in errors if error.rule == "build-failed"}:
        yield f"it breaks {count(len(failed), 'build')}"
    if broken := manifests_with_errors(findings):
        yield f"it breaks {count(broken, 'manifest')}"


def _doubts(findings: Sequence[Finding]) -> Iterator[str]:
    subjects = defaultdict(set)
    for finding in findings:
        if finding.is_undecided:
            subjects[finding.rule].add(finding.subject)
    if deleted := subjects["object-deleted"]:
        yield f"it deletes {count(len(deleted), 'object')} that may hold state"
    for rule, noun in _DATA:
        if subjects[rule]:
            yield f"it may delete {count(len(subjects[rule]), noun)}"
    if marked := subjects["protection-unproven"]:
        yield f"{count(len(marked), 'object')} may lack the protection that git shows"
    if held := subjects["held-back"]:
        yield f"a keep policy does not reach {count(len(held), 'release')}"
    if stalled := subjects["waits-for-ever"]:
        yield f"{count(len(stalled), 'owner')} may wait for ever"
    if encrypted := subjects["not-decrypted"]:
        yield f"Flux does not decrypt {count(len(encrypted), 'object')}"
    if subjects["clusters-merged"]:
        yield "what was judged as one cluster may be several"
    about_objects = {one.subject for one in findings if one.manifest and one.rule == "not-built"}
    if gaps := subjects["not-built"] - about_objects:
        yield f"{count(len(gaps), 'part')} could not be built"
    if indirect := subjects["not-built"] & about_objects:
        yield f"git does not show all the effects of {count(len(indirect), 'object')}"
    if releases := subjects["value-ignored"]:
        yield f"a new chart may ignore values of {count(len(releases), 'release')}"
    if workloads := subjects["reference-removed"]:
        yield f"{count(len(workloads), 'workload')} may lack a ConfigMap, a Secret or a claim"
    if subjects["settings-invalid"]:
        yield "a cluster in the settings was not found"
    if pins := subjects["not-synced"]:
        yield f"{count(len(pins), 'pin')} not synced"
    if objects := subjects["not-checked"]:
        yield f"{count(len(objects), 'manifest')} could not be checked"
    if changes := subjects["version-removed"] | subjects["unclassified"]:
        yield f"{count(len(changes), 'change')} to a CRD cannot be judged from git"
