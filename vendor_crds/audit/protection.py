"""Settings of Flux and Argo CD that can delete or damage a CRD, and the patch against them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from vendor_crds.audit.groups import Hazard, kustomization_of, place_of
from vendor_crds.findings import shown
from vendor_crds.model import deletion
from vendor_crds.model.deletion import ARGO_OPTIONS, FLUX, argo_options
from vendor_crds.model.resources import KEEP, Owner, Resource
from vendor_crds.sources.layout import read_layout
from vendor_crds.sources.splice import Splice

FIXABLE = ("prune-unprotected", "substitution-unprotected", "client-side-too-large")

_CLIENT_SIDE_BYTES = 262_144
_PATCH = (
    "- target:",
    "    kind: CustomResourceDefinition",
    "  patch: |-",
    "    apiVersion: apiextensions.k8s.io/v1",
    "    kind: CustomResourceDefinition",
    "    metadata:",
    "      name: all",
    "      annotations:",
)


def hazards(crds: list[Resource]) -> Iterator[Hazard]:
    """The hazards of CRDs that have one owner and one place."""
    owner, first = crds[0].owner, crds[0]
    find = {"Kustomization": _of_flux, "Application": _of_argo, "ResourceSet": _of_resource_set}
    for hazard in find[owner.kind](owner, crds) if owner.kind in find else ():
        cause = hazard.cause.replace("{crds}", f"{{crds}} of {shown(place_of(first))}")
        yield hazard._replace(cause=cause)


def _how_to_mark(crd: Resource, mark: str) -> str:
    if kustomization_of(crd):
        return "Run `vendor-crds audit --fix`, which adds a patch that protects them."
    if crd.origin.inside:
        return f"Under `patches`, annotate them with `{mark}`."
    return "List them in a kustomization, then run `vendor-crds audit --fix`."


def is_prunable(crd: Resource) -> bool:
    return not crd.is_unpatched and not deletion.is_spared(crd)


def _of_flux(owner: Owner, crds: list[Resource]) -> Iterator[Hazard]:
    spec = owner.spec
    if deletion.prunes(owner) or spec.get("deletionPolicy") in ("Delete", "WaitForTermination"):
        field = "prune" if deletion.prunes(owner) else "deletionPolicy"
        setting = "prune: true" if field == "prune" else f"deletionPolicy: {spec[field]}"
        cause = (
            f"with `{setting}`, Flux deletes {{crds}} and all their objects if they leave its build"
        )
        remedy = _how_to_mark(crds[0], deletion.protecting_mark(owner))
        exposed = list(filter(is_prunable, crds))
        yield Hazard("prune-unprotected", exposed, owner, (field,), cause, remedy)
    forced = [crd for crd in crds if deletion.is_forced(crd)]
    cause = "with `force`, a refused update makes Flux delete {crds} and all their objects"
    remedy = (
        "No patch prevents that. Set `force: false`, or give the CRDs a Kustomization of their own."
    )
    yield Hazard("force-unprotected", forced, owner, ("force",), cause, remedy)
    rewritten = [crd for crd in crds if crd.is_substituted and not crd.is_unpatched]
    cause = "`postBuild` rewrites each `${...}` and `$$` in {crds}, and an unset variable fails"
    remedy = _how_to_mark(crds[0], f"{FLUX}/substitute: disabled")
    yield Hazard("substitution-unprotected", rewritten, owner, ("postBuild",), cause, remedy)


def _of_argo(owner: Owner, crds: list[Resource]) -> Iterator[Hazard]:
    forced = [crd for crd in crds if "Force=true" in argo_options(crd)]
    cause = "with `Force=true`, Argo CD may delete and recreate {crds}, losing all their objects"
    options = ("syncPolicy", "syncOptions")
    yield Hazard("force-unprotected", forced, owner, options, cause, "Remove that option.")
    too_large = [
        crd
        for crd in crds
        if argo_options(crd).isdisjoint(("ServerSideApply=true", "Replace=true"))
        and not crd.is_unpatched
        and len(json.dumps(crd.body, separators=(",", ":"))) > _CLIENT_SIDE_BYTES
    ]
    cause = "without `ServerSideApply=true`, {crds} cannot be applied: the limit is 256 KiB"
    remedy = _how_to_mark(crds[0], f"{ARGO_OPTIONS}: ServerSideApply=true")
    yield Hazard("client-side-too-large", too_large, owner, ("syncPolicy",), cause, remedy)


def _of_resource_set(owner: Owner, crds: list[Resource]) -> Iterator[Hazard]:
    cause = "Flux Operator deletes {crds} and all their objects if they leave it"
    remedy = f"Annotate them with `{deletion.protecting_mark(owner)}`."
    exposed = list(filter(is_prunable, crds))
    yield Hazard("prune-unprotected", exposed, owner, ("resources",), cause, remedy)


def with_patch(file: Path, data: bytes, *, for_flux: bool, for_argo: bool) -> bytes:
    annotations: list[str] = []
    if for_flux:
        annotations += (f"{FLUX}/prune: disabled", f"{FLUX}/substitute: disabled", f"{KEEP}: keep")
    if for_argo:
        annotations.append(f"{ARGO_OPTIONS}: ServerSideApply=true")
    layout = read_layout(file, data)
    splice, lines = Splice(layout), [line.strip() for line in layout.lines]
    head = [line.strip() for line in _PATCH]
    ends = range(len(head), len(lines))
    if start := next((end for end in ends if lines[end - len(head) : end] == head), 0):
        # The patch is there, and may lack some marks.
        indent = layout.indent(start + 1)
        block = takewhile(lambda line: line.startswith(indent), layout.lines[start:])
        present = {line.strip().partition(":")[0] for line in block}
        missing = (line for line in annotations if line.partition(":")[0] not in present)
        splice.insert_after(start, (indent + line for line in missing))
        return splice.result()
    splice.append_to_list(
        "patches",
        [
            "# Deleting a CRD deletes all its objects.",
            *_PATCH,
            *(f"        {line}" for line in annotations),
        ],
    )
    edited = splice.result()
    read_layout(file, edited)
    return edited
