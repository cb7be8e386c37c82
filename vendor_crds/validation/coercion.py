"""What the server makes of an object before it stores it: defaults go in, unknown fields out."""

from __future__ import annotations

from collections.abc import Iterator

from vendor_crds.kube.values import FieldPath, Json, JsonObject, map_at
from vendor_crds.validation.schema import EMBEDDED, PRESERVE, RESOURCE_FIELDS, field_schema


def with_defaults(schema: JsonObject, value: Json) -> Json:
    """A null takes the default too, unless the field is nullable."""
    if value is None and not schema.get("nullable"):
        value = schema.get("default")
    if isinstance(value, list):
        items = map_at(schema, "items")
        return [with_defaults(items, item) for item in value]
    if not isinstance(value, dict):
        return value
    result = {}
    for name, child in value.items():
        described = field_schema(schema, name)
        result[name] = child if described is None else with_defaults(described, child)
    for name, described in map_at(schema, "properties").items():
        if (
            isinstance(described, dict)
            and described.get("default") is not None
            and name not in value
        ):
            result[name] = with_defaults(described, described["default"])
    return result


def dropped_fields(schema: JsonObject, resource: JsonObject) -> list[FieldPath]:
    return list(unknown_fields({**schema, EMBEDDED: True}, resource))


def unknown_fields(
    schema: JsonObject, value: Json, path: FieldPath = (), *, keeps_them: bool = False
) -> Iterator[FieldPath]:
    """The fields that pruning removes."""
    keeps_them = keeps_them or bool(schema.get(PRESERVE))
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from unknown_fields(
                map_at(schema, "items"), item, (*path, index), keeps_them=keeps_them
            )
    for name, child in value.items() if isinstance(value, dict) else ():
        described = field_schema(schema, name)
        if name in RESOURCE_FIELDS and schema.get(EMBEDDED):
            continue
        if described is not None or "additionalProperties" in schema:
            yield from unknown_fields(described or {}, child, (*path, name))
        elif not keeps_them:
            yield (*path, name)
