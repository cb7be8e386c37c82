"""The claims that Kubernetes deletes for a StatefulSet, by its retention policy."""

from __future__ import annotations

from collections.abc import Iterator

from vendor_crds.findings import Finding, some
from vendor_crds.kube.values import Json, dig, list_at, text_at
from vendor_crds.model.resources import Resource

STATEFUL_SET = ("apps", "StatefulSet")

_POLICY = "persistentVolumeClaimRetentionPolicy"


def when_deleted(old: Resource, why: str) -> Iterator[Finding]:
    """The live policy decides, since the claims already name the StatefulSet as their owner."""
    if _deletes(old, "whenDeleted"):
        cause = f"{why}. With `whenDeleted: Delete`, its claims go too: {_claims(old)}"
        remedy = (
            f"To keep them, use two commits. 1. Set `{_POLICY}.whenDeleted: Retain`. "
            "2. Merge that alone, and let it apply. 3. Then make this change."
        )
        yield _finding(
            cause, remedy, is_certain=dig(old.body, "spec", _POLICY, "whenDeleted") == "Delete"
        )


def when_scaled(old: Resource, new: Resource) -> Iterator[Finding]:
    """The new policy decides, since it arrives in the same update as the new size."""
    before, after = _size(old), _size(new)
    if before == after or new.update_opt_out or not _deletes(new, "whenScaled"):
        return
    remedy = f"To keep them, set `{_POLICY}.whenScaled: Retain`; the same change will do."
    if not all(isinstance(number, int) for number in (*before, *after)):
        cause = "only the cluster knows its size, and `whenScaled: Delete` deletes spare claims"
        yield _finding(cause, remedy, is_certain=False)
    elif before[1] and (after[0] > before[0] or sum(after) < sum(before)):
        cause = (
            "it is scaled down, and with `whenScaled: Delete` each pod that goes takes its claims "
            f"along: {_claims(old)}"
        )
        yield _finding(
            cause, remedy, is_certain=dig(new.body, "spec", _POLICY, "whenScaled") == "Delete"
        )


def has_claims(resource: Resource) -> bool:
    is_stateful_set = resource.key[:2] == STATEFUL_SET
    return is_stateful_set and bool(list_at(resource.body, "spec", "volumeClaimTemplates"))


def _deletes(resource: Resource, event: str) -> bool:
    """A value that only the cluster knows may be `Delete` too."""
    policy = text_at(resource.body, "spec", _POLICY, event)
    return has_claims(resource) and policy not in ("", "Retain")


def _size(resource: Resource) -> tuple[Json, Json]:
    """Its first ordinal, and its number of pods."""
    replicas = dig(resource.body, "spec", "replicas")
    return dig(resource.body, "spec", "ordinals", "start") or 0, 1 if replicas is None else replicas


def _claims(resource: Resource) -> str:
    templates = list_at(resource.body, "spec", "volumeClaimTemplates")
    return some(f"`{text_at(one, 'metadata', 'name')}-{resource.name}-N`" for one in templates)


def _finding(cause: str, remedy: str, *, is_certain: bool) -> Finding:
    if is_certain:
        return Finding("error", "volume-deleted", cause, remedy, impact="data-loss")
    return Finding("warning", "volume-deleted", cause, remedy, impact="risk", is_undecided=True)
