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
    """kubectl's errors do not always name their object, so each is asked about on its own."""
    for index, crd in enumerate(refused):
        if len(refused) > 1 and index < _EXPLAINED_AT_MOST:
            errors = kubectl.apply([crd], dry_run=True)[1] or errors
        elif len(refused) > 1:
            yield about(crd, "error", "crd-refused", "refused too", "Deal with the others first.")
            continue
        yield _refusal(crd, errors, live)


def _refusal(crd: Crd, errors: str, live: Live) -> Finding:
    gone = [
        it for it in texts_at(live, crd.name, "status", "storedVersions") if it not in crd.versions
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
    """What may be too large to store goes first, so that its failure leaves the rest alone."""
    large = oversized(crds)
    rest = [it for it in crds if it not in large]
    for batch in (*([it] for it in large), rest):
        refused, errors = kubectl.apply(batch, dry_run=False)
        if refused:
            yield from _explained(kubectl, refused, errors, live)
            return


def wait(kubectl: Kubectl, crds: Sequence[Crd]) -> tuple[Live, list[Finding]]:
    """The CRDs as they are in the end, and why any of them is not usable."""
    deadline = time.monotonic() + kubectl.timeout
    live: dict[str, JsonObject] = {}
    findings, waiting = [], list(crds)
    while waiting:
        live |= kubectl.live(waiting)
        unsettled = []
        for crd in waiting:
            conditions = {
                text_at(it, "type"): it for it in list_at(live, crd.name, "status", "conditions")
            }
            if problem := _terminating(crd, live) or _name_conflict(crd, conditions):
                findings.append(problem)
            elif dig(conditions, "Established", "status") == "True" and _names_are_taken_up(
                live[crd.name]
            ):
                continue
            elif time.monotonic() < deadline:
                unsettled.append(crd)
            else:
                reason = text_at(conditions, "Established", "message") or "no reason given"
                cause = f"not Established after {kubectl.timeout:g} s: {reason}"
                findings.append(
                    about(
                        crd,
                        "error",
                        "not-established",
                        cause,
                        "Look at its status, or raise --timeout.",
                    )
                )
        waiting = unsettled
        time.sleep(_POLL_SECONDS * bool(waiting))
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


def _names_are_taken_up(live: JsonObject) -> bool:
    """After an update, the conditions are the old ones until the server has looked at the names."""
    return map_at(live, "spec", "names") == map_at(live, "status", "acceptedNames")
