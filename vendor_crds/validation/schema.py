"""What the stages of validation share: violations, and reading a schema."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vendor_crds import limits
from vendor_crds.kube.values import FieldPath, Json, JsonObject, dotted, map_at
from vendor_crds.rules import Rule

PRESERVE = "x-kubernetes-preserve-unknown-fields"
EMBEDDED = "x-kubernetes-embedded-resource"
INT_OR_STRING = "x-kubernetes-int-or-string"
LIST_TYPE = "x-kubernetes-list-type"
LIST_KEYS = "x-kubernetes-list-map-keys"
MAP_TYPE = "x-kubernetes-map-type"
VALIDATIONS = "x-kubernetes-validations"
JUNCTORS = ("allOf", "anyOf", "oneOf", "not")
BOUNDS = [
    end + what for end in ("min", "max") for what in ("imum", "Length", "Items", "Properties")
]
RESOURCE_FIELDS = ("apiVersion", "kind", "metadata")
_STEP = re.compile(r"\.([^.\[\]]+)|\['((?:\\.|[^'\\])*)'\]")


class Violation(NamedTuple):
    rule: Rule
    path: FieldPath
    cause: str
    # The server lets an existing object keep a value that is no longer valid.
    is_ratcheted: bool = True
    # When it depends on values inside the field: text that names them, or `*` for any.
    reads: str | None = None
    # The field whose rule this is, when the rule blames a field below it.
    scope: FieldPath | None = None

    @property
    def extent(self) -> FieldPath:
        """The field whose value decides it."""
        return self.path if self.scope is None else self.scope

    def __str__(self) -> str:
        return f"{dotted(self.path)}: {self.cause}"


def counted(violations: Iterable[Violation]) -> Iterator[Violation]:
    """Each becomes a finding, which takes far more time and memory than meeting it did."""
    for violation in violations:
        limits.judging.spend(500)
        yield violation


def type_of(value: Json) -> str:
    if isinstance(value, int) and not isinstance(value, bool):
        return "integer" if -(2**63) <= value < 2**63 else "number"
    names = {str: "string", bool: "boolean", float: "number", dict: "object", list: "array"}
    return names.get(type(value), "null")


def count_values(value: Json) -> int:
    if isinstance(value, dict):
        return 1 + sum(map(count_values, value.values()))
    return 1 + sum(map(count_values, value)) if isinstance(value, list) else 1


def allowed_types(schema: JsonObject) -> tuple[str, ...]:
    """Empty when anything goes."""
    if schema.get(INT_OR_STRING):
        return ("integer", "string")
    declared = schema.get("type")
    if not declared or not isinstance(declared, str):
        return ()
    return ("number", "integer") if declared == "number" else (declared,)


def canonical(value: Json) -> str:
    """For comparing as JSON does, where `true` is not `1`."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def brief(value: Json, most: int = 60) -> str:
    text = canonical(value)
    return text if len(text) <= most else f"{text[: most - 3]}..."


def field_schema(schema: JsonObject, name: str) -> JsonObject | None:
    properties = schema.get("properties")
    found = properties.get(name) if isinstance(properties, dict) else None
    if found is None:
        found = schema.get("additionalProperties")
    return found if isinstance(found, dict) else None


def children(schema: JsonObject, value: Json) -> Iterator[tuple[str | int, JsonObject, Json]]:
    """The fields or items of a value that the schema describes."""
    if isinstance(value, dict):
        for name, child in value.items():
            if (described := field_schema(schema, name)) is not None:
                yield name, described, child
    elif isinstance(value, list) and (items := map_at(schema, "items")):
        for index, child in enumerate(value):
            yield index, items, child


def subschemas(schema: JsonObject) -> Iterator[tuple[str, JsonObject]]:
    """Each with its step in a path: a name, `*` for a map's values, `[]` for a list's items."""
    steps = [
        *map_at(schema, "properties").items(),
        ("*", schema.get("additionalProperties")),
        ("[]", schema.get("items")),
    ]
    return ((step, child) for step, child in steps if isinstance(child, dict))


def schema_path(steps: tuple[str, ...]) -> str:
    return ".".join(steps).replace(".[]", "[]") or "the root"


def field_at(schema: JsonObject, path: str) -> JsonObject | None:
    """For a path such as `.spec.a['b.c']`."""
    field = None if _STEP.sub("", path) else schema
    for plain, quoted in _STEP.findall(path):
        field = field and field_schema(field, plain or re.sub(r"\\(.)", r"\1", quoted))
    return field
