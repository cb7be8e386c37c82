"""When Helm deletes an object of a release that goes on: by an upgrade, or by reinstalling it."""

from __future__ import annotations

from collections.abc import Sequence

from vendor_crds.kube.values import text_at
from vendor_crds.model.deletion import is_kept
from vendor_crds.model.resources import Owner, Resource


def reinstall_reason(before: Owner, after: Owner) -> str:
    """What makes Flux uninstall the release and install it anew. Empty for an upgrade."""
    old, new = before.release, after.release
    assert old and new
    changes = {
        "name": old.name != new.name,
        "namespace": old.namespace != new.namespace,
        "storage namespace": old.storage_namespace != new.storage_namespace,
        "chart's name": old.is_rendered
        and new.is_rendered
        and old.chart != new.chart
        and text_at(after.spec, "upgrade", "chartNameChangeStrategy") != "InPlaceUpdate",
    }
    return next((what for what, differs in changes.items() if differs), "")


def deletion_of(
    old: Resource, successor: Owner, live: Sequence[Resource], copies: Sequence[Resource]
) -> str:
    """`live` are every owner's copies at the base, and `copies` the release's own at the head."""
    label, before, after = old.owner.label, old.owner.release, successor.release
    assert before and after
    if old.placement in ("crds", "hook"):
        return ""
    if reason := reinstall_reason(old.owner, successor):
        # An uninstall reads the keep policy from the release's manifest.
        return "" if is_kept(old) else f"its {reason} changes, so Flux uninstalls {label}"
    placements = {copy.placement for copy in copies}
    is_upgraded = after.is_rendered and before.inputs != after.inputs
    if "templates" in placements or ("install" in placements and not is_upgraded):
        return ""
    moved = [copy for copy in copies if copy.placement == "crds"]
    # An upgrade reads it from the live object, where another owner may have put it. Client-side,
    # `CreateReplace` first replaces that whole object, with every owner's annotations.
    is_replaced = moved and after.upgrade_policy == "CreateReplace" and not after.is_server_side
    if not is_replaced and any(is_kept(copy) for copy in live if copy.owner.id != old.owner.id):
        return ""
    if not moved:
        return "" if is_kept(old) else f"{label} no longer renders it, so Helm deletes it"
    # Flux applies crds/ first. If that overwrites the CRD, only the new file's policy is left.
    policies = {
        True: [is_kept(moved[0])],
        False: [is_kept(old)],
        None: [is_kept(moved[0]), is_kept(old)],
    }
    if all(policies[after.updates_crds]):
        return ""
    return f"it moves from the templates of {label} to crds/, so Helm deletes it"
