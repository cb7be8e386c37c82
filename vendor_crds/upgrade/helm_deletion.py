"""When Helm deletes an object of a release that goes on: by an upgrade, or by reinstalling it."""

from __future__ import annotations

from collections.abc import Sequence

from vendor_crds.model.deletion import Deleted, Fate, Stays, is_kept
from vendor_crds.model.release import Phase, reinstall_reason
from vendor_crds.model.resources import Owner, Resource


def fate_of(
    old: Resource,
    successor: Owner,
    live: Sequence[Resource],
    copies: Sequence[Resource],
    early: str,
) -> Fate:
    """`live` are every owner's copies at the base, and `copies` the release's own at the head.

    `early` says why an upgrade with a part of the change lacks the object, if one does.
    """
    label, before, after = old.owner.label, old.owner.release, successor.release
    assert before and after
    if old.placement == "hook":
        return _fate_of_hook(old, successor, copies)
    if old.placement == "crds":
        return Stays()
    if reason := reinstall_reason(before, after):
        # An uninstall reads the keep policy from the release's manifest.
        return _unless_kept([old], f"its {reason} changes, so Flux uninstalls {label}")
    placements = {copy.placement for copy in copies}
    is_upgraded = after.is_rendered and before.inputs != after.inputs
    if "templates" in placements or ("install" in placements and not is_upgraded):
        return Deleted(early) if early and not any(map(is_kept, live)) else Stays()
    moved = [copy for copy in copies if copy.placement == "crds"]
    # An upgrade reads it from the live object, where another owner may have put it. Client-side,
    # `CreateReplace` first replaces that whole object, with every owner's annotations.
    replaces = after.upgrade_policy == "CreateReplace" and after.upgrade_mode != "server-side"
    is_kept_by_another = any(is_kept(copy) for copy in live if copy.owner.id != old.owner.id)
    if is_kept_by_another and not (moved and replaces):
        return Stays()
    if not moved:
        return _unless_kept([old], f"{label} no longer renders it, so Helm deletes it")
    # Flux applies crds/ first. If that overwrites the CRD, only the new file's policy is left.
    deciding = {"always": [moved[0]], "never": [old], "maybe": [moved[0], old]}[after.updates_crds]
    why = f"it moves from the templates of {label} to crds/, so Helm deletes it"
    return _unless_kept(deciding, why)


def _fate_of_hook(old: Resource, successor: Owner, copies: Sequence[Resource]) -> Fate:
    """Helm deletes a hook before it runs it again. That matters only for what holds data."""
    before, after = old.owner.release, successor.release
    assert before and after
    if not old.holds_data or old.is_crd or before.inputs == after.inputs:
        return Stays()
    if "hook-succeeded" in old.hook_policy:
        return Stays()
    phase: Phase = "install" if reinstall_reason(before, after) else "upgrade"
    for copy in copies:
        if copy.runs_on(phase) and copy.hook_policy != {"hook-failed"}:
            return Deleted(
                f"it is a hook of {successor.label}, so Helm deletes it and makes it again",
                "The keep policy does not hold for hooks. Make the chart use an existing one.",
            )
    return Stays()


def _unless_kept(copies: Sequence[Resource], why: str) -> Fate:
    return Stays() if all(map(is_kept, copies)) else Deleted(why)
