"""The CRDs that leave their owner: whether they are deleted, and what then misses them."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vendor_crds.findings import Finding, Impact, Level, shown
from vendor_crds.judging.certainty import at_object, of_crd
from vendor_crds.model import deletion
from vendor_crds.model.deletion import Deleted, Fate, Stays
from vendor_crds.model.resources import Resource
from vendor_crds.model.revision import Revision
from vendor_crds.options import matches_any
from vendor_crds.rules import Rule
from vendor_crds.settings import SETTINGS_NAME
from vendor_crds.upgrade.change import ClusterChange, Departure


class Removal(NamedTuple):
    old: Resource
    # The copy that another owner applies after the change.
    successor: Resource | None
    findings: list[Finding]
    users: list[Resource]


def removal_of(departure: Departure, change: ClusterChange) -> Removal | None:
    """None if nothing happens to the CRD."""
    old, fate = departure
    if not old.owner.is_applied and _is_still_there(old, change):
        return None
    if fate == Stays() and old.placement == "crds" and _successor(old, change):
        return None  # Helm never deletes these, so no order of commits matters.
    removal = _removal(old, fate, change)
    return removal._replace(findings=[of_crd(finding, old.crd) for finding in removal.findings])


def _is_still_there(old: Resource, change: ClusterChange) -> bool:
    """Where git does not show an owner, a CRD can change owners without anything happening."""
    copies = [
        copy
        for copy in (*change.after.by_id.get(old.id, ()), *change.after.bootstrap)
        if copy.name == old.name
    ]
    if old.owner.kind == "Bootstrap":
        return bool(copies) or any(copy.name == old.name for copy in change.after.crds)
    if old.owner.kind == "Loose":
        # A stray copy beside the real one may go.
        held = any(copy.owner.kind != "Loose" for copy in change.before.by_id[old.id])
        return held or any(copy.file == old.file for copy in copies)
    # Its outermost kustomization is now part of another, or of a cluster.
    return any(old.origin.via[:1] and old.origin.via[0] in copy.origin.via for copy in copies)


def _successor(old: Resource, change: ClusterChange) -> Resource | None:
    """A folder that nothing applies is no place to move to."""
    earlier = change.before.by_id.get(old.id, [])
    for copy in change.after.by_id.get(old.id, ()):
        if copy is old:
            continue  # It was only carried over, past a parent that no longer builds.
        if copy.owner.is_applied:
            return copy
        if old.owner.is_applied or (copy.owner.kind == "Loose" and old.owner.kind != "Loose"):
            continue
        is_left_behind = old.owner.id in change.after.owner_by_id and _is_inside(copy, old)
        if not is_left_behind and all(other.owner.id != copy.owner.id for other in earlier):
            return copy
    return None


def _is_inside(copy: Resource, old: Resource) -> bool:
    return bool(copy.origin.via) and copy.origin.via[0] in old.origin.via


def _removal(old: Resource, fate: Fate, change: ClusterChange) -> Removal:
    successor = _successor(old, change)
    owner, protect = old.owner, _protect_first(old, successor)
    if successor and isinstance(fate, Deleted):
        cause = f"{fate.why}. That deletes every object of its kind, even if the CRD comes back"
        if successor.owner.id != owner.id:
            cause = f"it moves to {successor.owner.label}, but {cause}"
        remedy = f"Use two commits. {protect} 3. Then make this change."
        return Removal(
            old, successor, [_about(old, change, "crd-moved", "data-loss", cause, remedy)], []
        )
    if successor:
        cause = f"it moves from {owner.label} to {successor.owner.label}"
        remedy = "Check that its protection has reached the cluster before you merge."
        if not owner.is_applied:
            remedy = "The old owner may prune it before the new one applies. Disable pruning first."
        elif owner.kind == "Application":
            remedy = "Argo CD deletes no CRD, so no order of commits matters."
        elif not any(map(deletion.is_spared, change.before.by_id[old.id])):
            remedy = (
                f"Check that {owner.label} on the cluster is as in git, and will not delete it."
            )
        return Removal(
            old, successor, [_about(old, change, "crd-moved", "risk", cause, remedy)], []
        )
    users = [
        resource
        for resource in change.after.by_kind.get((old.crd.group, old.crd.kind), ())
        if old in change.old_crds.copies_for(resource)
    ]
    consent = _consent(old, change.head)
    impact: Impact
    if not isinstance(fate, Stays):
        impact, cause = "data-loss", f"{fate.why}, which deletes every object of its kind"
        remedy = f"To keep them, use two commits. {protect} 3. Then remove it.\n{consent}"
    elif users and not _is_bootstrapped(old, change):
        impact, cause = "latent", "it stays on the cluster, but a rebuilt cluster would lack it"
        remedy = f"Keep it, or hand it to another owner.\n{consent}"
    else:
        cause = "it stays on the cluster, and is no longer updated"
        remedy = "Delete it by hand once no object of its kind is left."
        return Removal(old, None, [_about(old, change, "crd-removed", "risk", cause, remedy)], [])
    findings = [_about(old, change, "crd-removed", impact, f"the CRD is removed: {cause}", remedy)]
    orphaned = Finding(
        "error",
        "crd-removed",
        f"its CRD, {old.name}, is removed",
        "Keep the CRD, or replace these objects.",
        crd=old.name,
        impact=impact,
    )
    findings += (at_object(user, orphaned, "kind") for user in users)
    return Removal(old, None, findings, users)


def _is_bootstrapped(old: Resource, change: ClusterChange) -> bool:
    """A folder that has only now dropped out of the build is not known to be applied by hand."""
    before, after = (
        {copy.owner.id for copy in cluster.bootstrap if copy.name == old.name}
        for cluster in (change.before, change.after)
    )
    return bool(before & after)


def _protect_first(old: Resource, successor: Resource | None) -> str:
    step = f"Annotate the CRD with `{deletion.protecting_mark(old.owner)}`"
    if old.owner.release and successor and successor.placement == "crds":
        step += ", through the chart's values or a post-renderer, and set `upgrade.crds: Skip`"
    elif old.owner.release and successor and not successor.owner.release:
        step = "List the new copy in a kustomization, and run `vendor-crds audit --fix`"
    elif old.owner.release:
        step += ", through the chart's values (often `crds.keep`) or a post-renderer"
    return f"1. {step}. 2. Merge that alone, and let it apply."


def _consent(old: Resource, head: Revision) -> str:
    if surviving := [file for file in old.origin.via if head.has_file(file)]:
        option = "`# vendor-crds: allow-removal=NAME`"
        return f"If you mean it, add {option} to {shown(surviving[-1])}."
    return f'If you mean it, add `allow-removal = ["NAME"]` to {SETTINGS_NAME}.'


def _about(
    old: Resource, change: ClusterChange, rule: Rule, impact: Impact, cause: str, remedy: str
) -> Finding:
    file, line = place_of(old, change.head)
    level: Level = "warning" if impact == "risk" else "error"
    return Finding(level, rule, cause, remedy, file, line, old.name, impact, old.name)


def place_of(old: Resource, head: Revision) -> tuple[Path | None, int | None]:
    """Its own file if that is still there, or else the nearest one that led to it."""
    if old.file and head.has_file(old.file):
        return old.file, old.line_of()
    definition = old.owner.definition
    for file in (*reversed(old.origin.via), definition and definition.file):
        if file and head.has_file(file):
            return file, None
    return old.file, None


def unused_consent(base: Revision, head: Revision) -> Iterator[Finding]:
    """Consent that is left standing would one day cover a removal that nobody has looked at."""
    crds = [
        copy
        for cluster in (*base.clusters, *head.clusters)
        for copy in (*cluster.crds, *cluster.bootstrap)
    ]
    names = {copy.name for copy in crds}
    settings = head.settings
    given = [
        (settings.file, options, names)
        for options in (settings.options, *(one.options for one in settings.clusters.values()))
    ]
    for file, options in head.declarations.options.items():
        if options.has("allow-removal"):
            given.append((file, options, {copy.name for copy in crds if file in copy.origin.via}))
    for file, options, covered in given:
        for glob in options("allow-removal"):
            if not any(matches_any(name, [glob]) for name in covered):
                cause = f"`allow-removal` for `{glob}` no longer covers any CRD"
                yield Finding("notice", "consent-unused", cause, "Remove it.", file)
