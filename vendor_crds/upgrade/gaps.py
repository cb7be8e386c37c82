"""What the change does to the parts that could not be built, and to those that no longer build."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from vendor_crds.findings import Finding, count, some
from vendor_crds.judging import reporting
from vendor_crds.judging.reporting import Decisions, gap_finding
from vendor_crds.kube.objects import Origin
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.gaps import Gap
from vendor_crds.model.resources import Resource
from vendor_crds.upgrade.change import ClusterChange

_WHY = "`vendor-crds validate` says why."


def findings(change: ClusterChange, narrowed: Sequence[Resource]) -> Iterator[Finding]:
    """`narrowed` are the CRDs that accept less than they did."""
    decisions = change.decisions
    for gap in change.new_gaps:
        if gap in change.newly_failed:
            failed = gap_finding(gap, "error", "build-failed")._replace(impact="breaks")
            yield decisions.weigh_gap(failed, gap)
        else:
            yield _undecided(gap, f"it changes, and {_state(gap)}", decisions)
    for gap in change.closed_gaps:
        is_repaired = gap.kind in ("failed", "partial") and gap.owner.id in change.built.owner_by_id
        is_harmless = gap.owner.kind == "Bootstrap" or gap.kinds == frozenset()
        if not is_repaired and not is_harmless:
            yield _undecided(gap, "what it held before the change could not be built", decisions)
    untouched = []
    for gap in (gap for gap in change.built.gaps if gap not in change.new_gaps):
        if names := sorted({copy.name for copy in narrowed if _may_use(gap, copy)}):
            # Without each gap's own reason, a hundred unreachable charts read as one warning.
            cause = f"it {_state(gap)}, and may use {some(names, 3)}, which will accept less"
            finding = gap_finding(gap, "warning")._replace(
                cause=cause, remedy=_WHY, is_undecided=True
            )
            yield decisions.weigh_gap(finding, gap)
        else:
            untouched.append(gap)
    if untouched:
        labels = list(dict.fromkeys(gap.owner.label for gap in untouched))
        cause = (
            f"the change does not touch {count(len(labels), 'part')} that could not be built: "
            f"{some(labels, 3)}"
        )
        yield Finding("notice", "not-built", cause, _WHY)
    yield from _newly_unset_variables(change)


def _state(gap: Gap) -> str:
    return "could be built only in part" if gap.kind == "partial" else "could not be built"


def _may_use(gap: Gap, copy: Resource) -> bool:
    is_elsewhere = copy.owner.is_applied and copy.owner.destination != gap.owner.destination
    return not is_elsewhere and gap.may_hold(copy.crd)


def _undecided(gap: Gap, consequence: str, decisions: Decisions) -> Finding:
    finding = gap_finding(gap, "warning", consequence=consequence)._replace(is_undecided=True)
    return decisions.weigh_gap(finding, gap)


def _newly_unset_variables(change: ClusterChange) -> Iterator[Finding]:
    known: defaultdict[object, set[str]] = defaultdict(set)
    for resource in (found for found in change.before.resources if found.unset_variables):
        known[resource.owner.id].update(resource.unset_variables)
        # An object that moves to another owner brings its variables along.
        known[resource.id].update(resource.unset_variables)
    for owner, resources in reporting.with_unset_variables(change.after).items():
        for resource in resources:
            if names := resource.unset_variables - known[owner.id] - known[resource.id]:
                finding = reporting.unset_variables(resource, names)._replace(impact="breaks")
                yield change.decisions.weigh(finding, resource.origin, [owner.name])


def vanished(cluster: Cluster, decisions: Decisions) -> Finding:
    cause = "its root is gone from the repository, so git no longer shows what it applies"
    remedy = (
        "If the cluster still runs, point its Flux elsewhere first. If it is retired, add "
        f'`accept = ["not-built:{cluster.name}"]` to vendor-crds.toml.'
    )
    finding = Finding(
        "warning", "not-built", cause, remedy, subject=f"Cluster {cluster.name}", is_undecided=True
    )
    return decisions.weigh(finding, Origin(), [cluster.name])
