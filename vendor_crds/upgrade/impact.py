"""What the change of a CRD does to one manifest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from vendor_crds.findings import Finding, Impact
from vendor_crds.inventory.manifests import Manifests, finding_for
from vendor_crds.inventory.placeholders import is_undecided, placeholders_in
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import FieldPath, value_at
from vendor_crds.upgrade.crd_changes import removal_steps
from vendor_crds.upgrade.schema_changes import means_the_same
from vendor_crds.validation import coercion, shape
from vendor_crds.validation.judge import judge
from vendor_crds.validation.schema import Violation

# The order in which a user meets them.
_FIRST_MET: tuple[Impact, ...] = ("breaks", "data-loss", "latent")
_PATCH_LIVE = "Correcting the manifest is not enough: the live object has to be patched as well."


class User(NamedTuple):
    """A manifest of the CRD's kind, and what it was at the base, if that differs."""

    manifest: KubeObject
    earlier: KubeObject | None = None


class Harm(NamedTuple):
    violation: Violation
    impact: Impact
    remedy: str


def effects(
    manifests: Manifests, old: Crd, new: Crd, user: User, within: Sequence[Path]
) -> list[tuple[Finding, FieldPath]]:
    """Only what the change is to blame for."""
    found, harms = user.manifest, list[Harm]()
    for sent in manifests.as_sent(found, within):
        # The earlier text has no patches, so it can stand only for an object that has none.
        earlier = user.earlier if user.earlier and sent.body == found.body else None
        own = list(_harms(manifests, old, new, sent, earlier))
        harms += own or _harms_to_live_object(old, new, earlier or sent, is_edited=bool(earlier))
    impact = min((harm.impact for harm in harms), key=_FIRST_MET.index, default=None)
    return [
        (
            finding_for(violation, found, new, remedy)._replace(level="error", impact=impact),
            violation.path,
        )
        for violation, _, remedy in dict.fromkeys(harms)
    ]


def _harms(
    manifests: Manifests, old: Crd, new: Crd, found: KubeObject, earlier: KubeObject | None
) -> Iterator[Harm]:
    version = found.version
    # A manifest that follows the bump to another version is the bump's to answer for.
    baseline = earlier if earlier and earlier.version != version else found
    is_alike = _has_same_schema(old, new, version) and (version in old.served) == (
        version in new.served
    )
    if (baseline is not found or not is_alike) and (now := judge(new, found.body, reapplied=True)):
        is_withdrawn = version in old.served and version not in new.served
        before = [] if is_withdrawn else judge(old, baseline.body, reapplied=True)
        known = set(map(_sameness, before))
        news = [it for it in now if _sameness(it) not in known or it.rule == "not-checked"]
        for it in manifests.certain(found, news, doubt="warning"):
            scope = it.extent
            is_edited = earlier and value_at(earlier.body, scope) != value_at(found.body, scope)
            violation = it._replace(is_ratcheted=False) if is_edited else it
            yield _classify(violation, new, version, exists=baseline.version in old.served)
    if version in old.served and version in new.served:
        yield from _lost_in_storage(old, new, found)


@cache
def _has_same_schema(old: Crd, new: Crd, version: str) -> bool:
    return means_the_same(old.schema(version), new.schema(version))


def _sameness(violation: Violation) -> tuple[object, ...]:
    """A bound that was broken already is no news, whatever it is now."""
    return violation.rule, violation.path, violation.rule == "cel-failed" and violation.cause


def _classify(violation: Violation, new: Crd, version: str, *, exists: bool) -> Harm:
    if violation.rule == "version-unserved":
        if version in new.versions:
            cause = f"{new.group}/{version} is no longer served"
            remedy = f"Move these manifests to {_successor(new)}; the same change will do."
            return Harm(violation._replace(cause=cause), "breaks", remedy)
        removed = violation._replace(
            rule="version-removed", cause=f"{new.group}/{version} is removed"
        )
        return Harm(removed, "breaks", removal_steps(version, _successor(new)))
    if violation.rule == "field-dropped":
        lost = violation._replace(
            cause="the CRD no longer keeps this field, so its value will be lost"
        )
        return Harm(lost, "data-loss", "Move the value to the field that replaces it.")
    if violation.is_ratcheted and exists:
        remedy = "It applies until this part is edited or the cluster is rebuilt. Correct it now."
        return Harm(violation, "latent", remedy)
    is_live_too = violation.rule == "type-mismatch" and exists
    return Harm(
        violation,
        "breaks",
        _PATCH_LIVE if is_live_too else "Correct the manifest in the same change.",
    )


def _successor(crd: Crd) -> str | None:
    return crd.storage if crd.storage in crd.served else next(reversed(crd.served), None)


def _lost_in_storage(old: Crd, new: Crd, found: KubeObject) -> Iterator[Harm]:
    """Without a webhook, storing an object only relabels it, and prunes it to the stored schema."""
    if new.has_webhook or found.version == new.storage:
        return
    body = {key: value for key, value in found.body.items() if key not in ("status", "sops")}
    lost = coercion.dropped_fields(new.schema(new.storage), body)
    if not lost:
        return
    elsewhere = coercion.dropped_fields(new.schema(found.version), body)
    elsewhere += coercion.dropped_fields(
        old.schema(found.version if old.has_webhook else old.storage), body
    )
    for path in lost:
        if not any(path[: len(it)] == it for it in elsewhere):
            cause = f"the storage version {new.storage} lacks this field, so its value will be lost"
            remedy = (
                f"Move the manifest to {new.storage} first, or wait for a release that converts it."
            )
            yield Harm(Violation("field-dropped", path, cause), "data-loss", remedy)


def _harms_to_live_object(
    old: Crd, new: Crd, applied: KubeObject, *, is_edited: bool
) -> Iterator[Harm]:
    """The cluster still holds what was last applied, along with the old defaults."""
    version = applied.version
    if version not in old.served or _has_same_schema(old, new, version):
        return
    if version not in new.versions:
        cause = (
            f"the live object's managedFields name {version}, which is removed in the same change"
        )
        violation = Violation("version-removed", ("apiVersion",), cause)
        yield Harm(violation, "breaks", removal_steps(version, _successor(new)))
        return
    live = coercion.with_defaults(old.schema(version), applied.body)
    placeholders = list(placeholders_in(live))
    for it in shape.misfits(new.schema(version), live):
        is_default = value_at(applied.body, it.path) is None
        if (
            it.rule != "type-mismatch"
            or not (is_edited or is_default)
            or is_undecided(it, placeholders)
        ):
            continue
        if all(known.path != it.path for known in shape.misfits(old.schema(version), live)):
            cause = f"in the live object, {'its old default' if is_default else 'it'} {it.cause}"
            yield Harm(it._replace(cause=cause), "breaks", _PATCH_LIVE)
