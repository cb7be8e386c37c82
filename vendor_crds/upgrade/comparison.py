"""From pairs of CRDs to the report: a verdict, a row for each dependency, and the findings."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from vendor_crds import versions
from vendor_crds.findings import Finding, Report, Table, count, some, tally
from vendor_crds.inventory.coverage import key_of
from vendor_crds.inventory.crd_sets import Origin
from vendor_crds.inventory.manifests import Manifests
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.objects import KubeObject
from vendor_crds.upgrade.impact import User
from vendor_crds.upgrade.pairing import Pair, Sides, pairs
from vendor_crds.upgrade.review import Review, review

# A dependency, with its old and new version.
Bump = tuple[str, str | None, str | None]


def compare(
    all_sides: Sequence[Sides],
    manifests: Manifests,
    earlier: Callable[[KubeObject], KubeObject | None],
    *,
    allow_removal: bool,
) -> Report:
    changed = pairs(all_sides)
    groups = {Crd(pair.old).group for pair in changed if pair.old and pair.old.is_crd}
    by_kind = manifests.by_kind(groups)
    bumps: defaultdict[Bump, list[Review]] = defaultdict(list)
    for pair in changed:
        crd, scope = Crd(pair.old or pair.either), pair.scope
        candidates = by_kind[crd.group, crd.kind] if pair.old else []
        users = [User(it, earlier(it)) for it in candidates if scope.serves(it.file)]
        result = review(pair, users, manifests, allow_removal=allow_removal)
        if pair.either.is_crd or result.findings:
            bumps[_bump(pair)].append(result)
    reviews = [it for group in bumps.values() for it in group]
    findings = [it for result in reviews for it in result.findings]
    findings += _downgrades(bumps)
    for sides in dict.fromkeys(pair.sides for pair in changed):
        findings += sides.new.option_problems
    rows = [_row(bump, group) for bump, group in sorted(bumps.items(), key=lambda it: it[0][0])]
    table = Table(["Dependency", "Version", "CRDs changed", "Manifests affected"], rows)
    details = [_coverage(reviews, manifests), *manifests.coverage.as_lines()] if reviews else []
    findings += manifests.coverage.notes
    return Report(
        _verdict(reviews, findings), findings, table, details, manifests.coverage.as_data()
    )


def _bump(pair: Pair) -> Bump:
    old, new = pair.sides.old, pair.moved_to or pair.sides.new
    before = old.origin(pair.old) if pair.old else None
    after = new.origin(pair.new) if pair.new else None
    dependency = (after or before or Origin("")).dependency
    if before and after and before.dependency != after.dependency:
        before = None  # Two projects' version numbers have nothing to do with each other.
    return (
        dependency,
        before.version if before else old.version_of(dependency),
        after.version if after else new.version_of(dependency),
    )


def _downgrades(bumps: dict[Bump, list[Review]]) -> Iterator[Finding]:
    for (dependency, old, new), reviews in bumps.items():
        if versions.is_downgrade(old, new):
            crd_set = reviews[0].pair.sides.new
            cause = (
                f"goes back from {old} to {new}; stored objects may use what the older CRDs lack"
            )
            remedy = "Check the cluster's stored versions and objects first."
            file = crd_set.kustomization or reviews[0].pair.either.file
            finding = Finding(
                "warning", "downgrade", cause, remedy, file, None, None, "risk", dependency
            )
            yield crd_set.options.weigh(finding, (it.pair.either.name for it in reviews))


def _affected(reviews: Sequence[Review]) -> int:
    return len({key_of(found) for result in reviews for found in result.affected})


def _verb(pair: Pair) -> str:
    if not pair.old:
        return "added"
    if not pair.new:
        return "removed"
    return "moved" if pair.moved_to else "changed"


def _tally_crds(reviews: Sequence[Review]) -> str:
    pairs = {
        (it.pair.either.file, it.pair.either.name): it.pair
        for it in reviews
        if it.pair.either.is_crd
    }
    verbs = Counter(map(_verb, pairs.values()))
    return ", ".join(
        f"{verbs[it]} {it}" for it in ("changed", "added", "removed", "moved") if verbs[it]
    )


def _row(bump: Bump, reviews: list[Review]) -> list[str]:
    version = versions.transition(*bump[1:]) if any(bump[1:]) else "-"
    return [bump[0], version, _tally_crds(reviews) or "none", f"{_affected(reviews):,}"]


def _coverage(reviews: Sequence[Review], manifests: Manifests) -> str:
    descriptions = sum(result.descriptions for result in reviews)
    reworded = f" {count(descriptions, 'description')} changed." if descriptions else ""
    return (
        f"Checked {count(manifests.coverage.checked, 'manifest')} of the changed kinds.{reworded}"
    )


def _verdict(reviews: Sequence[Review], findings: Sequence[Finding]) -> str:
    errors = [it for it in findings if it.level == "error"]
    if not reviews and not errors:
        return "No CRD changed."
    if not errors:
        affected = _affected(reviews)
        outcome = (
            f"{count(affected, 'manifest')} affected, as accepted"
            if affected
            else "No manifest here breaks"
        )
        return f"{outcome}{f'; {tally(findings)} to review' if tally(findings) else ''}."
    refused = {it.crd for it in errors if it.impact == "rejected"}
    removed = {it.crd for it in errors if it.rule == "crd-removed"}
    broken = _affected([it for it in reviews if any(f.level == "error" for f in it.findings)])
    parts = [
        refused and f"the API server will refuse {count(len(refused), 'CRD')}",
        removed and f"it removes {count(len(removed), 'CRD')}",
        broken and f"it breaks {count(broken, 'manifest')}",
    ]
    return f"Do not merge yet: {some(str(it) for it in parts if it) or tally(findings)}."
