"""Applying CRDs: ask about all of them first, then write, then wait."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Mapping, Sequence

from vendor_crds.delivery.kubectl import Kubectl, unreachable
from vendor_crds.delivery.payload import about, as_json
from vendor_crds.findings import Finding
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.values import JsonObject, dig, list_at, map_at, text_at, texts_at

# etcd's default. A larger CRD passes the dry run, and may still fail the write.
_ETCD_BYTES = 1536 * 1024
_EXPLAINED_AT_MOST = 20
_POLL_SECONDS = 0.25

Live = Mapping[str, JsonObject]


def objections(kubectl: Kubectl, crds: Sequence[Crd], live: Live) -> Iterator[Finding]:
    yield from filter(None, (_terminating(crd, live) for crd in crds))
    yield from _explained(kubectl, *kubectl.apply(crds, dry_run=True), live)


def _terminating(crd: Crd, live: Live) -> Finding | None:
    if not dig(live, crd.name, "metadata", "deletionTimestamp"):
        return None
    cause = "the CRD is Terminating, so no object of its kind can be created"
    remedy = "Back up the objects that are left, let the deletion end, and apply again."
    return about(crd, "error", "crd-terminating", cause, remedy)


def _explained(kubectl: Kubectl, refused: list[Crd], errors: str, live: Live) -> Iterator[Finding]:
    """A finding for each refused CRD. Each is tried alone, as kubectl may not name the culprit."""
    for index, crd in enumerate(refused):
        if len(refused) > 1 and index < _EXPLAINED_AT_MOST:
            errors = kubectl.apply([crd], dry_run=True)[1] or errors
        elif len(refused) > 1:
            yield about(crd, "error", "crd-refused", "refused too", "Deal with the others first.")
            continue
        yield _refusal(crd, errors, live)


def _refusal(crd: Crd, errors: str, live: Live) -> Finding:
    gone = [
        version
        for version in texts_at(live, crd.name, "status", "storedVersions")
        if version not in crd.versions
    ]
    if gone and "storedVersions" in errors:
        resource, patch = crd.name, f'{{"status":{{"storedVersions":["{crd.storage}"]}}}}'
        cause = f"objects may still be stored as {', '.join(gone)}, which this CRD removes"
        remedy = (
            f"1. Apply a release that has both versions, and stores {crd.storage}.\n"
            f"2. Move the manifests to {crd.storage}.\n"
            f"3. Rewrite the objects: `kubectl get {resource} -A -o json | kubectl replace -f -`\n"
            f"4. `kubectl patch crd {resource} --subresource=status --type=merge -p '{patch}'`\n"
            "5. Apply again."
        )
        return about(crd, "error", "crd-refused", cause, remedy)
    if "Apply failed with" in errors:
        cause = errors.partition("\nPlease review")[0].removeprefix("error: ")
        remedy = "Stop that manager from applying this CRD, then pass --force-conflicts."
        return about(crd, "error", "field-conflict", cause, remedy)
    if not re.search(
        r"is invalid|failed to create typed|too large|larger than|denied|no matches for kind",
        errors,
    ):
        raise unreachable(errors)
    cause = f"the API server refuses it: {errors[:1000]}"
    return about(
        crd, "error", "crd-refused", cause, "Pin another version, or correct it with a patch."
    )


def oversized(crds: Sequence[Crd]) -> list[Crd]:
    return [crd for crd in crds if len(as_json([crd])) > _ETCD_BYTES]


def write(kubectl: Kubectl, crds: Sequence[Crd], live: Live) -> Iterator[Finding]:
    """Apply the CRDs. Any that etcd may refuse go first, so that a failure leaves the rest."""
    large = oversized(crds)
    rest = [crd for crd in crds if crd not in large]
    for batch in (*([crd] for crd in large), rest):
        refused, errors = kubectl.apply(batch, dry_run=False)
        if refused:
            yield from _explained(kubectl, refused, errors, live)
            return


def wait(kubectl: Kubectl, crds: Sequence[Crd]) -> tuple[Live, list[Finding]]:
    """Wait until the CRDs are Established. Returns them, and why any of them is not usable."""
    deadline = time.monotonic() + kubectl.timeout
    live: dict[str, JsonObject] = {}
    findings, waiting = [], list(crds)
    while waiting:
        live |= kubectl.live(waiting)
        unsettled = []
        for crd in waiting:
            listed = list_at(live, crd.name, "status", "conditions")
            conditions = {text_at(condition, "type"): condition for condition in listed}
            is_established = dig(conditions, "Established", "status") == "True"
            if problem := _terminating(crd, live) or _name_conflict(crd, conditions):
                findings.append(problem)
            elif is_established and _names_are_accepted(live[crd.name]):
                continue
            elif time.monotonic() < deadline:
                unsettled.append(crd)
            else:
                reason = text_at(conditions, "Established", "message") or "no reason given"
                cause = f"not Established after {kubectl.timeout:g} s: {reason}"
                remedy = "Look at its status, or raise --timeout."
                findings.append(about(crd, "error", "not-established", cause, remedy))
        waiting = unsettled
        if waiting:
            time.sleep(_POLL_SECONDS)
    return live, findings


def _name_conflict(crd: Crd, conditions: JsonObject) -> Finding | None:
    if dig(conditions, "NamesAccepted", "status") != "False":
        return None
    cause = (
        f"its names conflict with another CRD's: {text_at(conditions, 'NamesAccepted', 'message')}"
    )
    return about(
        crd, "error", "not-established", cause, "Find the other one with `kubectl api-resources`."
    )


def _names_are_accepted(live: JsonObject) -> bool:
    """Whether the server has seen the new names. Until then, the conditions are the old ones."""
    return map_at(live, "spec", "names") == map_at(live, "status", "acceptedNames")
