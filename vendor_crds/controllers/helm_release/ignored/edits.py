"""A release's values, with some of them taken out or altered."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from copy import deepcopy

from vendor_crds.kube.values import FieldPath, Json, JsonObject, value_at

_NOTHING = object()


def shared_paths(old: Json, new: Json, path: FieldPath = ()) -> Iterator[FieldPath]:
    """The single values that both set. Only a list of mappings is looked into."""
    if isinstance(old, dict) and isinstance(new, dict) and old and new:
        for key in old:
            if key in new:
                yield from shared_paths(old[key], new[key], (*path, key))
    elif _are_mappings(old) and _are_mappings(new) and len(old) == len(new):
        for index, items in enumerate(zip(old, new, strict=True)):
            yield from shared_paths(*items, (*path, index))
    elif path:
        yield path


def _are_mappings(value: Json) -> bool:
    is_list = isinstance(value, list) and bool(value)
    return is_list and all(isinstance(item, dict) and item for item in value)


def without(values: JsonObject, path: FieldPath) -> JsonObject:
    """Its parent stays even if that is left empty, since a template may count on it."""
    edited = deepcopy(values)
    del value_at(edited, path[:-1])[path[-1]]
    return edited


def without_all(values: JsonObject, paths: Collection[FieldPath]) -> JsonObject:
    """Parents that are left empty go too, since a chart often refuses an entry with no settings."""
    removed = set(paths)

    def rest_of(value: Json, path: FieldPath) -> Json:
        if path in removed:
            return _NOTHING
        if not isinstance(value, dict | list) or not value:
            return value
        children = value.items() if isinstance(value, dict) else enumerate(value)
        rests = ((step, rest_of(child, (*path, step))) for step, child in children)
        kept = {step: rest for step, rest in rests if rest is not _NOTHING}
        if path and not kept:
            return _NOTHING
        return kept if isinstance(value, dict) else list(kept.values())

    rest: JsonObject = rest_of(values, ())
    return rest


def with_value(values: JsonObject, path: FieldPath, value: Json) -> JsonObject:
    edited = deepcopy(values)
    value_at(edited, path[:-1])[path[-1]] = value
    return edited


def altered(value: Json) -> Json:
    """Another value of the same type."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 1
    if isinstance(value, list):
        return [*value, "other"]
    return {"other": "other"} if isinstance(value, dict) else f"{value or ''}other"
