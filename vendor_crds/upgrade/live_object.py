"""Harm that a valid manifest cannot cure, because of the object that the cluster has stored."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

from vendor_crds.findings import Impact
from vendor_crds.judging.certainty import is_undecided
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.values import FieldPath, JsonObject, value_at
from vendor_crds.model.resources import Resource
from vendor_crds.upgrade.crd_changes import removal_steps
from vendor_crds.upgrade.schema_changes import means_the_same
from vendor_crds.validation import coercion, shape
from vendor_crds.validation.judge import judge
from vendor_crds.validation.schema import Violation

PATCH_LIVE = "Correcting the manifest is not enough: the live object has to be patched as well."


class Harm(NamedTuple):
    violation: Violation
    impact: Impact
    remedy: str
    # Whether editing the manifest is the way out. A chart's objects need other advice.
    needs_edit: bool = True


def successor(crd: Crd) -> str:
    if crd.storage and crd.storage in crd.served:
        return crd.storage
    return next(reversed(crd.served), "a served version")


def move_steps(old: Crd, new: Crd, resource: Resource) -> str:
    target = successor(new)
    if moves_at_once(old, new, resource):
        return f"Move these manifests to {target}; the same change will do."
    if target in old.served:
        return f"Move these manifests to {target} in an earlier commit, and let them apply."
    return (
        f"First bump to a release that serves both versions, and move these manifests to {target}."
    )


def moves_at_once(old: Crd, new: Crd, resource: Resource) -> bool:
    """With no webhook, a field or a stored default that one version lacks makes the move fail."""
    version, target = resource.version, successor(new)
    if not new.served:
        return False
    if new.has_webhook or not _schemas_differ(new, version, target, old.storage):
        return True
    stored = coercion.with_defaults(new.schema(old.storage), resource.body)
    if _undeclared(new, version, stored, _undeclared(new, version, resource.body)):
        return False
    return not judge(new, resource.body | {"apiVersion": f"{new.group}/{target}"})


@cache
def _schemas_differ(crd: Crd, version: str, *others: str | None) -> bool:
    return not all(means_the_same(crd.schema(version), crd.schema(other)) for other in others)


def lost_in_storage(old: Crd, new: Crd, resource: Resource) -> Iterator[Harm]:
    """Without a webhook, storing an object only relabels it, and prunes it to the stored schema."""
    version = resource.version
    if new.has_webhook or version == new.storage or version not in {*old.served} & {*new.served}:
        return
    body = {key: value for key, value in resource.body.items() if key != "status"}
    lost = coercion.dropped_fields(new.schema(new.storage), body)
    if not lost:
        return
    lost_anyway = coercion.dropped_fields(new.schema(version), body)
    lost_anyway += coercion.dropped_fields(
        old.schema(version if old.has_webhook else old.storage), body
    )
    for path in lost:
        if not any(path[: len(other)] == other for other in lost_anyway):
            cause = f"the storage version {new.storage} lacks this field, so its value will be lost"
            remedy = (
                f"Move the manifest to {new.storage} first, or wait for a release that converts it."
            )
            yield Harm(Violation("field-dropped", path, cause), "data-loss", remedy)


def harms(old: Crd, new: Crd, resource: Resource, earlier: Resource) -> Iterator[Harm]:
    """The cluster still holds what was last applied, along with the old defaults."""
    version = earlier.version
    if version not in old.served:
        return
    if version not in new.versions:
        cause = (
            f"the live object's managedFields name {version}, which is removed in the same change"
        )
        violation = Violation("version-removed", ("apiVersion",), cause)
        yield Harm(violation, "breaks", removal_steps(version, successor(new)), needs_edit=False)
        return
    if old.schema(version) != new.schema(version):
        yield from _retyped(old, new, earlier, is_edited=earlier.body != resource.body)
    if version != resource.version and not new.has_webhook:
        yield from _unreadable_in_earlier_version(old, new, resource, earlier)


def _retyped(old: Crd, new: Crd, earlier: Resource, *, is_edited: bool) -> Iterator[Harm]:
    old_schema, new_schema = old.schema(earlier.version), new.schema(earlier.version)
    live = coercion.with_defaults(old_schema, earlier.body)
    known = {misfit.path for misfit in shape.misfits(old_schema, live)}
    for misfit in shape.misfits(new_schema, live):
        is_default = value_at(earlier.body, misfit.path) is None
        if misfit.rule != "type-mismatch" or not (is_edited or is_default):
            continue
        if misfit.path not in known and not is_undecided(misfit, earlier.unknown_paths):
            cause = (
                f"in the live object, {'its old default' if is_default else 'it'} {misfit.cause}"
            )
            yield Harm(misfit._replace(cause=cause), "breaks", PATCH_LIVE, needs_edit=False)


def _unreadable_in_earlier_version(
    old: Crd, new: Crd, resource: Resource, earlier: Resource
) -> Iterator[Harm]:
    """Server-side apply reads the live and the new object in the version that was last applied.

    With no webhook that only relabels them, so it fails on any field which that version lacks.
    """
    release = resource.owner.release
    if resource.owner.kind == "Application" or (release and release.upgrade_mode == "client-side"):
        return  # These apply client-side.
    version = earlier.version
    live = coercion.with_defaults(new.schema(old.storage), earlier.body)
    known = set(_undeclared(new, version, earlier.body))
    for path in _undeclared(new, version, resource.body, known):
        cause = f"the live object's managedFields name {version}, which lacks this field"
        remedy = f"Use two commits: move the manifest to {resource.version}, then set the field."
        yield Harm(Violation("field-unknown", path, cause), "breaks", remedy)
    for path in _undeclared(new, version, live, known):
        cause = (
            f"the live object gets this default from {old.storage}, and its managedFields name "
            f"{version}, which lacks the field"
        )
        remedy = (
            f"Move the manifest to {resource.version} in an earlier commit than the one that "
            "brings the default, or clear the live object's managedFields."
        )
        yield Harm(Violation("field-unknown", path, cause), "breaks", remedy)


def _undeclared(
    crd: Crd, version: str, body: JsonObject, known: Collection[FieldPath] = ()
) -> list[FieldPath]:
    misfits = shape.misfits(crd.schema(version), body)
    paths = (misfit.path for misfit in misfits if misfit.rule == "field-unknown")
    return [path for path in paths if path not in known]
