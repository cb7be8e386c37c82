"""The first stage: server-side apply fits the manifest to the schema before it merges it.

What fails here fails on every apply, whether or not the value has changed.
"""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches

from vendor_crds import limits
from vendor_crds.kube.values import FieldPath, Json, JsonObject, map_at, texts_at
from vendor_crds.rules import Rule
from vendor_crds.validation import metadata
from vendor_crds.validation.schema import (
    EMBEDDED,
    LIST_KEYS,
    LIST_TYPE,
    PRESERVE,
    Violation,
    brief,
    canonical,
    field_schema,
    type_of,
)

_RESOURCE = {
    "apiVersion": {"type": "string"},
    "kind": {"type": "string"},
    "metadata": metadata.SCHEMA,
}
_NUMERIC = ("integer", "number")


def misfits(schema: JsonObject, value: Json) -> Iterator[Violation]:
    return _visit({**schema, EMBEDDED: True}, value, (), is_open=False)


def _misfit(rule: Rule, path: FieldPath, cause: str) -> Violation:
    return Violation(
        rule, path, cause, is_ratcheted=False, reads="*" if rule == "list-key" else None
    )


def _visit(schema: JsonObject, value: Json, path: FieldPath, is_open: bool) -> Iterator[Violation]:
    if value is None:
        return
    # Here, unlike in pruning, preserving unknown fields holds for everything below.
    is_open = (is_open or bool(schema.get(PRESERVE))) and schema is not metadata.SCHEMA
    declared, actual = schema.get("type"), type_of(value)
    if not _fits(schema, actual):
        shown = "" if actual in ("object", "array") else f" {brief(value)}"
        yield _misfit("type-mismatch", path, f"must be of type {declared}, not {actual}{shown}")
    elif actual == "object":
        yield from _fields(schema, value, path, is_open)
    elif actual == "array":
        yield from _list_keys(schema, value, path)
        for index, item in enumerate(value):
            yield from _visit(map_at(schema, "items"), item, (*path, index), is_open)


def _fits(schema: JsonObject, actual: str) -> bool:
    declared = schema.get("type")
    if declared == "string" and schema.get("format") not in (None, "", "byte"):
        return actual not in ("object", "array")  # To this stage it is any scalar.
    return not declared or declared == actual or (declared in _NUMERIC and actual in _NUMERIC)


def _fields(
    schema: JsonObject, value: JsonObject, path: FieldPath, is_open: bool
) -> Iterator[Violation]:
    built_in = _RESOURCE if schema.get(EMBEDDED) else {}
    known, more = map_at(schema, "properties"), schema.get("additionalProperties")
    takes_any = (is_open or not (known or built_in)) if more is None else more is not False
    for name, child in value.items():
        described = built_in.get(name) or field_schema(schema, name)
        if described is not None:
            yield from _visit(described, child, (*path, name), is_open)
        elif not takes_any:
            limits.judging.spend(10 * len(known))
            close = get_close_matches(name, known, n=1, cutoff=0.8)
            hint = f"; did you mean `{close[0]}`?" if close else ""
            yield _misfit("field-unknown", (*path, name), f"the CRD has no such field{hint}")


def _list_keys(schema: JsonObject, items: list[Json], path: FieldPath) -> Iterator[Violation]:
    kind = schema.get(LIST_TYPE)
    if kind not in ("set", "map"):
        return
    keys, fields = texts_at(schema, LIST_KEYS), map_at(schema, "items", "properties")
    defaults = {key: fields[key]["default"] for key in keys if "default" in map_at(fields, key)}
    seen = set()
    for index, item in enumerate(items):
        identity = item
        if kind == "map" and isinstance(item, dict):
            identity = defaults | {key: item[key] for key in keys if key in item}
        if item is None or (kind == "set" and isinstance(item, dict | list)):
            yield _misfit(
                "list-key", (*path, index), f"a list of type {kind} cannot hold this item"
            )
        elif kind == "map" and isinstance(item, dict) and len(identity) < len(keys):
            yield _misfit("list-key", (*path, index), f"lacks its key {' and '.join(keys)}")
        elif canonical(identity) in seen:
            yield _misfit(
                "list-key", (*path, index), f"repeats {brief(identity)} in a list of type {kind}"
            )
        seen.add(canonical(identity))
