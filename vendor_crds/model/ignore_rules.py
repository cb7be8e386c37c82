"""A Flux Kustomization's `spec.ignore`: at these paths the live object keeps its values."""

from __future__ import annotations

from vendor_crds.kube import selectors
from vendor_crds.kube.values import Json, JsonObject, dig, list_at, map_at, texts_at
from vendor_crds.model.resources import Resource

_ABSENT = object()


def ignored_paths(resource: Resource) -> list[list[str]]:
    rules = list_at(resource.owner.spec, "ignore") if resource.owner.kind == "Kustomization" else ()
    return [
        [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]
        for rule in rules
        if selectors.is_target(dig(rule, "target"), resource)
        for pointer in texts_at(rule, "paths")
    ]


def as_delivered(new: Resource, live: Resource) -> JsonObject:
    """The body that the cluster holds after Flux has applied `new`."""
    body = new.body
    for path in ignored_paths(new):
        body = map_at(_with_live_value(body, live.body, path))
    return body


def _with_live_value(new: Json, live: Json, path: list[str]) -> Json:
    if not path:
        return live
    step, rest = path[0], path[1:]
    if isinstance(new, dict) and isinstance(live, dict):
        children = new | {
            step: _with_live_value(new.get(step, _ABSENT), live.get(step, _ABSENT), rest)
        }
        return {key: child for key, child in children.items() if child is not _ABSENT}
    if isinstance(new, list) and isinstance(live, list):
        both = enumerate(zip(new, live, strict=False))
        shared = [
            _with_live_value(*pair, rest) if str(index) == step else pair[0] for index, pair in both
        ]
        return [*shared, *new[len(live) :]]
    return new
