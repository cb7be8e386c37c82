"""Telling what a change itself removes from what goes as a side effect of it."""

from __future__ import annotations

from vendor_crds.model.resources import Resource
from vendor_crds.upgrade import state
from vendor_crds.upgrade.change import ClusterChange


def is_removed_outright(old: Resource, change: ClusterChange) -> bool:
    """Whether the change removes its manifest or its whole owner, and puts nothing in its place."""
    if change.identities.at_head(old) or _is_renamed(old, change):
        return False
    owner, origin = old.owner, old.origin
    is_file_kept = origin.file is not None and change.head.has_file(origin.file)
    successor = change.after.owner_by_id.get(owner.id)
    if successor is None:
        is_manifest_gone = not origin.inside and not is_file_kept
        definition = owner.definition
        return is_manifest_gone or definition is None or is_removed_outright(definition, change)
    if origin.inside or _is_still_vendored(old, change):
        return False  # Upstream has dropped it.
    if not is_file_kept:
        return True
    looks_elsewhere = any(
        owner.spec.get(field) != successor.spec.get(field) for field in ("path", "sourceRef")
    )
    # No kustomization listed it, so nobody has taken it off a list.
    is_overlooked = not origin.via and is_left_unapplied(old, change)
    return not looks_elsewhere and not is_overlooked


def is_left_unapplied(old: Resource, change: ClusterChange) -> bool:
    """Whether its manifest is still where it was, although no cluster builds it."""
    place = (old.file, old.kind, old.name)
    return any((one.file, one.kind, one.name) == place for one in change.head.unapplied)


def _is_renamed(old: Resource, change: ClusterChange) -> bool:
    """Whether a new object of its kind looks like it under another name or namespace."""
    spec = old.body.get("spec")
    # Two apps may share a chart, so a shared template counts only where a mistake costs data.
    template = old.origin.inside if state.may_hold_state(old) else ""
    return any(
        new.name == old.name
        or (new.file, new.origin.inside) == (old.file, old.origin.inside)
        or (template and new.origin.inside == template)
        or (spec and new.body.get("spec") == spec)
        for new in change.identities.newcomers.get(old.key[:2], ())
    )


def _is_still_vendored(old: Resource, change: ClusterChange) -> bool:
    dependency = change.base.declarations.vendored.get(old.file) if old.file else None
    pinned = change.head.declarations.vendored.values()
    return dependency is not None and any(
        one.name == dependency.name and one.version != dependency.version for one in pinned
    )
