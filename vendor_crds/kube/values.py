"""Reading JSON-like values whose shape cannot be trusted."""

from __future__ import annotations

import json
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

Json = Any
JsonObject = dict[str, Any]
FieldPath = tuple[str | int, ...]


def dig(value: Json, *keys: str) -> Json:
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def value_at(value: Json, path: FieldPath) -> Json:
    for step in path:
        is_item = isinstance(step, int) and isinstance(value, list) and step < len(value)
        value = value[step] if is_item else dig(value, str(step))
    return value


def text_at(value: Json, *keys: str) -> str:
    # It is called so often that a call of `dig` would show.
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def list_at(value: Json, *keys: str) -> list[Json]:
    found = dig(value, *keys)
    return found if isinstance(found, list) else []


def map_at(value: Json, *keys: str) -> JsonObject:
    found = dig(value, *keys)
    return found if isinstance(found, dict) else {}


def texts_at(value: Json, *keys: str) -> list[str]:
    return [item for item in list_at(value, *keys) if isinstance(item, str)]


def dotted(path: FieldPath) -> str:
    """`spec.rules[0].name`"""
    text = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return text.removeprefix(".") or "the object"


def leaves(value: Json, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Json]]:
    """Everything below nested mappings that is no mapping itself."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield from leaves(child, (*path, key))
    else:
        yield path, value


def merged(base: JsonObject, overrides: JsonObject) -> JsonObject:
    result = dict(base)
    for key, value in overrides.items():
        both_maps = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both_maps else value
    return result


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def texts_in(value: Json) -> Iterator[str]:
    """Every key and scalar, at any depth."""
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from texts_in(item)
    elif text := as_text(value):
        yield text


def mappings_in(value: Json) -> Iterator[JsonObject]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from mappings_in(child)


def digest(*values: Json) -> str:
    return sha256(json.dumps(values, sort_keys=True, default=repr).encode()).hexdigest()
