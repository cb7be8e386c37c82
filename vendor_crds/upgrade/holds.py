"""What holds a change back from the cluster, until someone acts.

A change that is held back is still judged as if it arrived, since no later `diff` will see it.
Meanwhile, what does arrive has to fit what the cluster keeps.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from vendor_crds.controllers.fields import significant
from vendor_crds.findings import Finding
from vendor_crds.judging import waiting
from vendor_crds.judging.certainty import at_object
from vendor_crds.model import deletion
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.ignore_rules import as_delivered
from vendor_crds.model.resources import Owner, OwnerId, Resource
from vendor_crds.upgrade.account import Account
from vendor_crds.upgrade.change import ClusterChange

_RESUME = "Resume that first."


class Hold(NamedTuple):
    why: str
    remedy: str
    # Whether a later base no longer shows that something was held back.
    leaves_no_trace: bool = False


def suspension(owner: Owner, cluster: Cluster) -> Hold | None:
    if owner.is_suspended:
        return Hold(f"{owner.label} is suspended", _RESUME)
    sources = (one for one in cluster.inputs.get(owner.id, ()) if one.is_suspended_source)
    return next((Hold(f"{one.label} is suspended", _RESUME) for one in sources), None)


def hold_on(
    owner: Owner, change: ClusterChange, seen: frozenset[OwnerId] = frozenset()
) -> Hold | None:
    """Why an owner of the head does not yet apply what it builds."""
    before = change.before.owner_by_id.get(owner.id)
    old, new = before and before.release, owner.release
    has_same_chart = bool(old and new and old.chart_digest == new.chart_digest)
    # New values need nothing from the chart's source.
    if (owner.is_suspended or not has_same_chart) and (hold := suspension(owner, change.after)):
        return hold
    if before and _lacks_a_new_version(before, owner, change):
        why = f"the chart of {owner.label} keeps its version, so Flux does not upgrade it"
        remedy = "Raise `version` in its Chart.yaml, or set `reconcileStrategy: Revision`."
        return Hold(why, remedy, leaves_no_trace=True)
    if hold := _blocked(owner, change, seen):
        return hold
    for carrier in filter(None, (owner.definition, *change.after.inputs.get(owner.id, ()))):
        if carrier.owner.id not in seen and (
            hold := _hold_on_edit(carrier, change, seen | {owner.id})
        ):
            return hold
    return None


def _blocked(owner: Owner, change: ClusterChange, seen: frozenset[OwnerId]) -> Hold | None:
    """It depends on an owner that is missing already, or that stays at an older commit."""
    for wait in (wait for wait in waiting.waits_of(owner) if wait.is_dependency):
        other = change.after.owner_by_definition.get(wait.target)
        if other is None:
            is_certain = waiting.is_surely_missing(wait, change.after)
            if is_certain and wait.target in change.missing_before:
                why = f"{owner.label} depends on {wait.label}, which no build holds"
                return Hold(why, "Correct that `dependsOn`, or remove it.")
        elif other.id not in seen:
            # Only a Kustomization of the same source has to be at the same commit.
            is_in_step = owner.kind == other.kind == "Kustomization" and (
                owner.spec.get("sourceRef") == other.spec.get("sourceRef")
            )
            if other.is_suspended and is_in_step:
                return Hold(f"{owner.label} depends on {other.label}, which is suspended", _RESUME)
            if hold := _blocked(other, change, seen | {owner.id, other.id}):
                return hold
    return None


def _hold_on_edit(
    carrier: Resource, change: ClusterChange, seen: frozenset[OwnerId]
) -> Hold | None:
    """The change reaches an owner through its definition, its sources and its values."""
    earlier = change.earlier(carrier)
    if earlier and significant(earlier) == significant(carrier):
        return None
    mark = carrier.update_opt_out
    if mark and (earlier or not mark.endswith("IfNotPresent")):
        why = f"with `{mark}`, {carrier.owner.label} does not update {carrier.label}"
        return Hold(why, "Remove that mark.")
    if earlier and as_delivered(carrier, earlier) != carrier.body:
        why = f"an `ignore` rule of {carrier.owner.label} covers the edit of {carrier.label}"
        return Hold(why, "Narrow the rule's `paths` or `target`.")
    return hold_on(carrier.owner, change, seen)


def _lacks_a_new_version(before: Owner, after: Owner, change: ClusterChange) -> bool:
    old, new = before.release, after.release
    if (
        not (old and new and old.is_rendered and new.is_rendered)
        or change.phase_of(after) == "install"
    ):
        return False
    if old.chart_digest == new.chart_digest or old.chart_revision != new.chart_revision:
        return False
    # A new `chart` makes Flux pack the chart again, but only new values then make it upgrade.
    is_same_spec = before.spec.get("chart") == after.spec.get("chart")
    return is_same_spec or old.values_digest == new.values_digest


def findings(change: ClusterChange, account: Account) -> Iterator[Finding]:
    """One warning for each owner whose changes wait."""
    changed: dict[OwnerId, list[Resource]] = {}
    for resource in (*account.objects, *change.after.crds):
        earlier = change.earlier(resource)
        if earlier is None or earlier.differs_from(resource):
            changed.setdefault(resource.owner.id, []).append(resource)
    for resources in changed.values():
        owner = resources[0].owner
        if owner.definition and (hold := hold_on(owner, change)):
            cause = f"{hold.why}, and the change does not reach the cluster yet"
            finding = at_object(
                owner.definition, Finding("warning", "held-back", cause, hold.remedy, impact="risk")
            )
            if hold.leaves_no_trace and any(_gains_protection(one, change) for one in resources):
                cause = f"{hold.why}, and a keep policy that later changes trust never arrives"
                account.add_doubts([finding._replace(cause=cause)])
            else:
                yield finding


def dead_ends(change: ClusterChange) -> Iterator[Finding]:
    """The releases that fail with the half of a change that reaches them."""
    for owner_id, builds in change.after.interim.items():
        owner = change.after.owner_by_id.get(owner_id)
        for build in (build for build in builds if build.is_dead_end):
            assert owner and owner.definition
            hold = hold_on(owner, change)
            remedy = hold.remedy if hold else "Let both halves of the change arrive."
            finding = Finding("error", "build-failed", build.why, remedy, impact="breaks")
            yield at_object(owner.definition, finding)


def _gains_protection(resource: Resource, change: ClusterChange) -> bool:
    earlier = change.earlier(resource)
    return earlier is not None and deletion.is_kept(resource) and not deletion.is_kept(earlier)
