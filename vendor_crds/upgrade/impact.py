"""What the change of a CRD does to one manifest."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from vendor_crds.findings import Finding, Impact
from vendor_crds.inventory.manifests import Manifests, finding_for
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import FieldPath
from vendor_crds.upgrade.crd_changes import removal_steps
from vendor_crds.validation import coercion, shape
from vendor_crds.validation.judge import judge
from vendor_crds.validation.schema import Violation

# The order in which a user meets them.
_FIRST_MET: tuple[Impact, ...] = ("breaks", "data-loss", "latent")
_PATCH_LIVE = "Correcting the manifest is not enough: the live object has to be patched as well."


class Harm(NamedTuple):
    violation: Violation
    impact: Impact
    remedy: str


def effects(
    manifests: Manifests, old: Crd, new: Crd, found: KubeObject, earlier: KubeObject | None
) -> list[tuple[Finding, FieldPath]]:
    """Only what the change is to blame for. `earlier` is the manifest before an edit of its own."""
    harms = list(_harms(manifests, old, new, found))
    if not harms and earlier:
        harms = list(_harms_to_live_object(old, new, earlier))
    impact = min((harm.impact for harm in harms), key=_FIRST_MET.index, default=None)
    return [
        (
            finding_for(violation, found, new, remedy)._replace(level="error", impact=impact),
            violation.path,
        )
        for violation, _, remedy in harms
    ]


def _harms(manifests: Manifests, old: Crd, new: Crd, found: KubeObject) -> Iterator[Harm]:
    version = found.version
    same_schema = old.schema(version) == new.schema(version)
    if same_schema and (version in old.served) == (version in new.served):
        manifests.coverage.add(found)
    elif now := manifests.judge(new, found, reapplied=True):
        before = judge(old, found.body, reapplied=True)
        # A bound that was broken already is no news, whatever it is now.
        known = {(it.rule, it.path, it.cause if it.rule == "cel-failed" else "") for it in before}
        for it in now:
            if (it.rule, it.path, it.cause if it.rule == "cel-failed" else "") not in known:
                yield _classify(it, new, version, exists=version in old.served)
    if version in old.served and version in new.served:
        yield from _lost_in_storage(old, new, found)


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


def _harms_to_live_object(old: Crd, new: Crd, earlier: KubeObject) -> Iterator[Harm]:
    """The cluster still holds what the manifest said before it was corrected."""
    version = earlier.version
    if version in old.served and version not in new.versions:
        cause = (
            f"the live object's managedFields name {version}, which is removed in the same change"
        )
        violation = Violation("version-removed", ("apiVersion",), cause)
        yield Harm(violation, "breaks", removal_steps(version, _successor(new)))
    elif version in old.served:
        known = {it.path for it in shape.misfits(old.schema(version), earlier.body)}
        for it in shape.misfits(new.schema(version), earlier.body):
            if it.rule == "type-mismatch" and it.path not in known:
                yield Harm(
                    it._replace(cause=f"in the live object, it {it.cause}"), "breaks", _PATCH_LIVE
                )
