"""What a change does to one object: its own edit, the update of its CRD, or both."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from vendor_crds.findings import Finding, Impact
from vendor_crds.judging import certainty
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.values import FieldPath, dig, value_at
from vendor_crds.model.deletion import is_forced
from vendor_crds.model.resources import Resource
from vendor_crds.upgrade import live_object
from vendor_crds.upgrade.crd_changes import removal_steps
from vendor_crds.upgrade.crd_update import CrdUpdate
from vendor_crds.upgrade.live_object import PATCH_LIVE, Harm, successor
from vendor_crds.upgrade.schema_changes import means_the_same
from vendor_crds.validation.judge import judge
from vendor_crds.validation.schema import Violation

# The order in which a user meets them.
_FIRST_MET: tuple[Impact, ...] = ("breaks", "data-loss", "latent")


@dataclass
class Effects:
    errors: list[Finding] = field(default_factory=list)
    # The fields that the errors are about.
    paths: list[FieldPath] = field(default_factory=list)
    # What could not be judged, and so rules out `safe`. And the other warnings and notices.
    doubts: list[Finding] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)
    # The faults that an unknown value may cure.
    undecided: list[Violation] = field(default_factory=list)
    has_unchecked_rules: bool = False
    # The rules that refuse the update but not a new object, so that `force` gets past them.
    forced_past: list[Violation] = field(default_factory=list)


def effects(update: CrdUpdate, resource: Resource, earlier: Resource | None) -> Effects:
    """The faults of an object that the change is to blame for. `earlier` is it at the base."""
    old, new = update.old.crd if update.old else None, update.new.crd
    is_edited = earlier is None or earlier.body != resource.body
    result, harms = Effects(), []
    for violation in _new_violations(old, new, resource, earlier, is_edited=is_edited):
        if violation.rule == "not-checked" and update.is_rejected:
            continue  # The rule itself is at fault, and the CRD's own error says so.
        if violation.rule == "not-checked":
            matters = is_edited or update.accepts_less
            unchecked = certainty.unchecked_rule(violation, resource)
            (result.doubts if matters else result.notes).append(unchecked)
            result.has_unchecked_rules = True
        elif certainty.is_undecided(violation, resource.unknown_paths):
            result.undecided.append(violation)
        elif resource.is_unpatched:
            result.doubts.append(certainty.doubt(violation, resource))
        elif violation.rule == "null-value" and certainty.may_apply_client_side(resource):
            finding = certainty.finding_for(violation, resource, new)
            result.notes.append(finding._replace(impact="risk"))
        else:
            harms.append(_classify(violation, old, new, resource, earlier))
    if old and earlier:
        harms += live_object.lost_in_storage(old, new, resource)
        harms = harms or list(live_object.harms(old, new, resource, earlier))
    first_met = min((harm.impact for harm in harms), key=_FIRST_MET.index, default=None)
    # A refused CRD is what the user meets before anything else.
    impact = "rejected" if update.is_rejected else first_met
    for violation, _, remedy, needs_edit in dict.fromkeys(harms):
        if resource.placement and needs_edit:
            remedy = _for_a_chart(violation, new)
        finding = certainty.finding_for(violation, resource, new, remedy)
        result.errors.append(finding._replace(level="error", impact=impact))
        result.paths.append(violation.path)
    result.doubts += _unknown_values_at_risk(update, resource, result.paths)
    if earlier and is_edited and is_forced(resource, earlier):
        as_new = judge(new, resource.body)
        as_update = judge(new, resource.body, earlier.body)
        result.forced_past = [violation for violation in as_update if violation not in as_new]
    return result


def _new_violations(
    old: Crd | None, new: Crd, resource: Resource, earlier: Resource | None, *, is_edited: bool
) -> list[Violation]:
    version = resource.version
    if old and not is_edited and _judges_alike(old, new, version):
        return []
    stored = earlier.body if earlier and not (is_edited and is_forced(resource, earlier)) else None
    if earlier and earlier.version != version and new.has_webhook:
        stored = None  # Only the webhook knows what the stored object looks like in this version.
    violations = judge(new, resource.body, stored)
    if not violations or old is None or earlier is None:
        return violations
    if version in old.served and version not in new.served:
        return violations
    known = {
        _sameness(violation)
        for violation in judge(old, earlier.body, earlier.body)
        if violation.rule != "not-checked" and not _is_edited_at(violation, resource, earlier)
    }
    return [violation for violation in violations if _sameness(violation) not in known]


@cache
def _judges_alike(old: Crd, new: Crd, version: str) -> bool:
    is_served_alike = (version in old.served) == (version in new.served)
    subresources = [dig(crd.versions.get(version), "subresources") for crd in (old, new)]
    is_alike = is_served_alike and subresources[0] == subresources[1]
    return is_alike and means_the_same(old.schema(version), new.schema(version))


def _sameness(violation: Violation) -> tuple[object, ...]:
    """A bound that was broken already is no news, whatever it is now."""
    return violation.rule, violation.path, violation.rule == "cel-failed" and violation.cause


def _is_edited_at(violation: Violation, resource: Resource, earlier: Resource) -> bool:
    extent = violation.extent
    return bool(value_at(earlier.body, extent) != value_at(resource.body, extent))


def _classify(
    violation: Violation, old: Crd | None, new: Crd, resource: Resource, earlier: Resource | None
) -> Harm:
    is_live = earlier is not None and (old is None or earlier.version in old.served)
    if violation.rule == "version-unserved":
        return _unserved(violation, old, new, resource)
    if violation.rule == "field-dropped":
        cause = "the CRD does not keep this field, so its value will be lost"
        remedy = "Move the value to the field that replaces it."
        return Harm(violation._replace(cause=cause), "data-loss", remedy)
    is_unchanged = earlier is not None and not _is_edited_at(violation, resource, earlier)
    if violation.rule == "field-required" and earlier:
        # The server excuses a missing field only while the object around it is unchanged.
        parent = violation._replace(path=violation.path[:-1])
        is_unchanged = not _is_edited_at(parent, resource, earlier)
    if violation.is_ratcheted and is_live and is_unchanged:
        remedy = "It applies until this part is edited or the cluster is rebuilt. Correct it now."
        return Harm(violation, "latent", remedy)
    if violation.rule == "type-mismatch" and is_live and is_unchanged:
        return Harm(violation, "breaks", PATCH_LIVE, needs_edit=False)
    return Harm(violation, "breaks", "Correct the manifest in the same change.")


def _unserved(violation: Violation, old: Crd | None, new: Crd, resource: Resource) -> Harm:
    version = resource.version
    if old is None or version not in old.served:
        return Harm(violation, "breaks", f"Use {successor(new)}.")
    if version in new.versions:
        cause = f"{new.group}/{version} is no longer served"
        return Harm(
            violation._replace(cause=cause), "breaks", live_object.move_steps(old, new, resource)
        )
    cause = f"{new.group}/{version} is removed"
    removed = violation._replace(rule="version-removed", cause=cause)
    return Harm(removed, "breaks", removal_steps(version, successor(new)), needs_edit=False)


def _for_a_chart(violation: Violation, new: Crd) -> str:
    """A rendered object cannot be edited, and Helm cannot change its version along with the CRD."""
    if violation.rule == "version-unserved":
        return (
            f"First make the chart render {successor(new)}, by a newer version or by its values. "
            "Let that apply, then change the CRD."
        )
    return "Correct the release's values, or move the chart and the CRD to versions that fit."


def _unknown_values_at_risk(
    update: CrdUpdate, resource: Resource, told: list[FieldPath]
) -> Iterator[Finding]:
    changes = update.schema_changes.get(resource.version, ())
    for unknown in resource.unknown_paths:
        hit = next((change for change in changes if change.may_refuse(unknown)), None)
        if hit and unknown.path not in told:
            cause = f"only the cluster knows this value, and its schema changes: {hit.detail}"
            remedy = certainty.CHECK_OR_STAND_IN
            finding = Finding("warning", "not-checked", cause, remedy)
            yield certainty.at_field(resource, Violation("not-checked", unknown.path, ""), finding)
