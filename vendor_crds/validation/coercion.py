"""What the server makes of an object before it stores it: defaults go in, unknown fields out."""

from __future__ import annotations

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


def pruned(
    schema: JsonObject,
    value: Json,
    dropped: list[FieldPath],
    path: FieldPath = (),
    *,
    keeps_unknown: bool = False,
) -> Json:
    """The paths of the fields that are left out are added to `dropped`."""
    keeps_unknown = keeps_unknown or bool(schema.get(PRESERVE))
    if isinstance(value, list):
        items = map_at(schema, "items")
        return [
            pruned(items, item, dropped, (*path, index), keeps_unknown=keeps_unknown)
            for index, item in enumerate(value)
        ]
    if not isinstance(value, dict):
        return value
    result = {}
    for name, child in value.items():
        described = field_schema(schema, name)
        if name in RESOURCE_FIELDS and schema.get(EMBEDDED):
            result[name] = child
        elif described is not None or "additionalProperties" in schema:
            result[name] = pruned(described or {}, child, dropped, (*path, name))
        elif keeps_unknown:
            result[name] = child
        else:
            dropped.append((*path, name))
    return result


def dropped_fields(schema: JsonObject, resource: JsonObject) -> list[FieldPath]:
    dropped: list[FieldPath] = []
    pruned({**schema, EMBEDDED: True}, resource, dropped)
    return dropped
