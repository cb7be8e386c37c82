"""The root that Flux Operator makes of a FluxInstance's `spec.sync`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from vendor_crds.artifacts.remotes import repository_name
from vendor_crds.controllers.flux_sources import folder_of
from vendor_crds.controllers.recorder import Output, Recorder, Workshop
from vendor_crds.downloads.trees import UnpackedTree
from vendor_crds.findings import Failure
from vendor_crds.kube import selectors, yamlio
from vendor_crds.kube.objects import Origin
from vendor_crds.kube.values import Json, JsonObject, dig, list_at, map_at, text_at
from vendor_crds.kustomize import kustomization
from vendor_crds.kustomize.references import Place
from vendor_crds.model.gaps import Gap, Reads
from vendor_crds.model.resources import Owner, Resource
from vendor_crds.model.root import FLUX_SYSTEM, Root, sync_definition


class Sync(NamedTuple):
    definition: Resource
    source: Resource
    # It holds a gap, if the instance's patches could not be applied.
    outputs: tuple[Output, ...] = ()


def roots_named_by(value: Json, origin: Origin) -> Iterator[Root]:
    """`value` is a FluxInstance, its HelmRelease, or that release's values file."""
    fields = {"FluxInstance": ("spec",), "HelmRelease": ("spec", "values", "instance")}
    at = fields.get(text_at(value, "kind"), ("instance",))
    sync = map_at(value, *at, "sync")
    folder = folder_of(text_at(sync, "path"))
    if "path" not in sync:
        return
    namespace = (text_at(value, "metadata", "namespace") if at == ("spec",) else "") or FLUX_SYSTEM
    name = text_at(sync, "name") or namespace
    source = (text_at(sync, "kind") or "GitRepository", namespace, name)
    yield Root(
        folder,
        sync_definition(folder, source, origin.at(*at, "sync"), Owner("FluxInstance", name)),
        sources=frozenset([source]),
        addresses=frozenset([repository_name(text_at(sync, "url"))]),
        instance=map_at(value, *at),
    )


def sync_of(definition: Resource, instance: JsonObject, workshop: Workshop) -> Sync:
    """A root's two objects, after the instance's `kustomize.patches`."""
    kind = text_at(definition.body, "spec", "sourceRef", "kind")
    ref = {"tag" if kind == "OCIRepository" else "name": text_at(instance, "sync", "ref")}
    spec = {"interval": "1m", "url": text_at(instance, "sync", "url"), "ref": ref}
    about = {"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": kind, "spec": spec}
    plain = definition, replace(definition, body=definition.body | about)
    patches = [
        one
        for one in list_at(instance, "kustomize", "patches")
        if any(_is_for(one, it) for it in plain)
    ]
    if not patches:
        return Sync(*plain)
    files = {f"{one.kind}.yaml": yamlio.dump(one.body) for one in plain}
    artifact = UnpackedTree(files).artifact("the FluxInstance")

    def edit(_: JsonObject | None) -> JsonObject:
        return kustomization.edited({"resources": list(files)}, {"patches": patches}, artifact, "")

    build = Recorder(workshop, definition.owner).kustomize(
        Place(artifact, "", definition.origin), edit
    )
    if build.failure:
        reads = Reads(objects={"the FluxInstance's patches": patches})
        gap = Gap.of(definition.owner, build.failure, "unavailable", definition.origin, reads)
        return Sync(*plain, (Output(definition.owner, gaps=[gap]),))
    bodies = {text_at(one.body, "kind"): one.body for one in build.objects}
    patched, source = (replace(one, body=bodies.get(one.kind, one.body)) for one in plain)
    return Sync(patched, source)


def _is_for(patch: Json, resource: Resource) -> bool:
    """Most are for the controllers' Deployments, which only Flux Operator has."""
    if target := dig(patch, "target"):
        return selectors.is_target(target, resource)
    with suppress(Failure):
        return text_at(yamlio.load_first(text_at(patch, "patch").encode()), "kind") == resource.kind
    return False
