"""Settings of Flux and Argo CD that can delete or damage a CRD, and the patch against them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

from vendor_crds.findings import Finding, shown
from vendor_crds.inventory.appliers import Applier
from vendor_crds.inventory.crd_sets import CrdSet
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import dig, map_at, texts_at
from vendor_crds.ownership.holdings import warnings
from vendor_crds.rules import Rule
from vendor_crds.sources.layout import read_layout
from vendor_crds.sources.splice import Splice

FIXABLE = ("prune-unprotected", "substitution-unprotected", "client-side-too-large")

_FLUX = "kustomize.toolkit.fluxcd.io"
_ARGO_OPTIONS = "argocd.argoproj.io/sync-options"
_CLIENT_SIDE_BYTES = 262_144
_NAME = "name: all"
_FIX = "Run `vendor-crds audit --fix`, which adds a patch that protects them."

# A rule, the CRDs it hits, the applier's field that is to blame, the cause and the way out.
Danger = tuple[Rule, list[Crd], tuple[str, ...], str, str]


def dangers(crd_set: CrdSet, applier: Applier) -> Iterator[Finding]:
    crds = [
        Crd(applier.as_applied(it.object)) for it in crd_set.crds if it.object.file in applier.files
    ]
    for rule, hit, field, cause, remedy in (_of_flux if applier.is_flux else _of_argo)(
        applier, crds
    ):
        if remedy == _FIX and not crd_set.kustomization:
            remedy = "List them in a kustomization, then run `vendor-crds audit --fix`."
        cause = cause.replace("{crds}", f"{{crds}} of {shown(crd_set.place)}")
        yield from warnings(crd_set, hit, rule, applier.written, ("spec", *field), cause, remedy)


def flux_setting(found: KubeObject, name: str) -> str:
    """Flux reads its settings from labels and annotations alike."""
    return str(found.marks.get(f"{_FLUX}/{name}")).lower()


def _of_flux(applier: Applier, crds: list[Crd]) -> Iterator[Danger]:
    spec = applier.spec
    prunes = spec.get("prune") is True
    if prunes or spec.get("deletionPolicy") in ("Delete", "WaitForTermination"):
        setting = "prune: true" if prunes else f"deletionPolicy: {spec['deletionPolicy']}"
        hit = [it for it in crds if flux_setting(it.object, "prune") != "disabled"]
        cause = (
            f"with `{setting}`, Flux deletes {{crds}} and all their objects if they leave its build"
        )
        yield "prune-unprotected", hit, (setting.partition(":")[0],), cause, _FIX
    forced = [
        it
        for it in crds
        if spec.get("force") is True or flux_setting(it.object, "force") == "enabled"
    ]
    cause = "with `force`, a refused update makes Flux delete {crds} and all their objects"
    remedy = (
        "No patch prevents that. Set `force: false`, or give the CRDs a Kustomization of their own."
    )
    yield "force-unprotected", forced, ("force",), cause, remedy
    if map_at(spec, "postBuild"):
        holding = (it for it in crds if b"${" in it.object.document.text)
        hit = [it for it in holding if flux_setting(it.object, "substitute") != "disabled"]
        cause = "`postBuild` rewrites the `${...}` in {crds}, or fails on it"
        yield "substitution-unprotected", hit, ("postBuild",), cause, _FIX


def _of_argo(applier: Applier, crds: list[Crd]) -> Iterator[Danger]:
    policy = map_at(applier.spec, "syncPolicy")

    def options(crd: Crd) -> set[str]:
        own = str(crd.object.annotations.get(_ARGO_OPTIONS, "")).replace(" ", "").split(",")
        return {*texts_at(policy, "syncOptions"), *own}

    finalizers = texts_at(applier.written.body, "metadata", "finalizers")
    if dig(policy, "automated", "prune") is True:
        hit = [it for it in crds if not {"Prune=false", "Prune=confirm"} & options(it)]
        cause = "with `prune: true`, Argo CD may delete {crds} and all their objects"
        yield "prune-unprotected", hit, ("syncPolicy", "automated", "prune"), cause, _FIX
    if any(it.startswith("resources-finalizer.argocd.argoproj.io") for it in finalizers):
        hit = [it for it in crds if not {"Delete=false", "Delete=confirm"} & options(it)]
        cause = "with its resources finalizer, deleting it deletes {crds} and all their objects"
        yield "prune-unprotected", hit, (), cause, _FIX
    cause = "with `Force=true`, Argo CD may delete and recreate {crds}, losing all their objects"
    forced = [it for it in crds if "Force=true" in options(it)]
    yield "force-unprotected", forced, ("syncPolicy", "syncOptions"), cause, "Remove that option."
    hit = [
        it
        for it in crds
        if not {"ServerSideApply=true", "Replace=true"} & options(it)
        and len(json.dumps(it.object.body, separators=(",", ":"))) > _CLIENT_SIDE_BYTES
    ]
    cause = "without `ServerSideApply=true`, {crds} cannot be applied: the limit is 256 KiB"
    yield "client-side-too-large", hit, ("syncPolicy",), cause, _FIX


def with_patch(file: Path, data: bytes, *, for_flux: bool, for_argo: bool) -> bytes:
    annotations = [f"{_FLUX}/prune: disabled", f"{_FLUX}/substitute: disabled"] * for_flux
    annotations += [f"{_ARGO_OPTIONS}: Prune=false,Delete=false,ServerSideApply=true"] * for_argo
    if _NAME.encode() in data and all(it.encode() in data for it in annotations):
        return data
    splice = Splice(read_layout(file, data))
    splice.append_to_list(
        "patches",
        [
            "# Deleting a CRD deletes all its objects.",
            "- target:",
            "    kind: CustomResourceDefinition",
            "  patch: |-",
            "    apiVersion: apiextensions.k8s.io/v1",
            "    kind: CustomResourceDefinition",
            "    metadata:",
            f"      {_NAME}",
            "      annotations:",
            *(f"        {it}" for it in annotations),
        ],
    )
    edited = splice.result()
    read_layout(file, edited)
    return edited
