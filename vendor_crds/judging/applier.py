"""How an object's owner sends it to the API server."""

from __future__ import annotations

from typing import NamedTuple

from vendor_crds.apiserver.question import Manifest
from vendor_crds.kube.values import Json
from vendor_crds.model.deletion import flux_setting
from vendor_crds.model.release import ApplyMode
from vendor_crds.model.resources import Resource

# Flux does not pass these through their Go types.
_SENT_AS_WRITTEN = ("Role", "ClusterRole", "APIService")


class Applier(NamedTuple):
    # For this change, and on a new cluster.
    mode: ApplyMode
    rebuilt_mode: ApplyMode
    # Whether the object first passes through its Go type, which loses stray fields and nulls.
    converts: bool = False


def applier_of(resource: Resource, *, is_install: bool = False) -> Applier:
    owner = resource.owner
    if release := owner.release:
        install = "server-side" if release.install_mode == "unknown" else release.install_mode
        return Applier(install if is_install else release.upgrade_mode, install)
    if owner.kind in ("Kustomization", "ResourceSet"):
        return Applier("server-side", "server-side", resource.kind not in _SENT_AS_WRITTEN)
    return Applier("unknown", "unknown")


def is_sent(resource: Resource) -> bool:
    """Whether an install or an upgrade sends it at all."""
    if resource.placement == "hook":
        return resource.runs_on("install") or resource.runs_on("upgrade")
    marks = (flux_setting(resource, "ssa"), flux_setting(resource, "reconcile"))
    is_skipped = marks[0] == "ignore" or marks[1] == "disabled"
    return not (is_skipped and resource.owner.kind == "Kustomization")


def manifest_of(resource: Resource) -> Manifest:
    body = _without_nulls(resource.body) if applier_of(resource).converts else resource.body
    if resource.is_filled_later and "type" in body:
        body = body | {"type": "Opaque"}  # Other types demand keys.
    return Manifest(body, resource.unknown_paths)


def _without_nulls(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _without_nulls(child) for key, child in value.items() if child is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def what_a_refusal_does(resource: Resource) -> str:
    owner = resource.owner
    if owner.release:
        return f"{owner.label} fails"
    if owner.kind in ("Kustomization", "ResourceSet"):
        return f"{owner.label} stops applying"
    return "it cannot be applied"
