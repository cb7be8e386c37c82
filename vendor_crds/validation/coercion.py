"""What the server makes of an object before it stores it: defaults go in, unknown fields out."""

from __future__ import annotations

from collections.abc import Iterator

from vendor_crds import limits
from vendor_crds.findings import Failure
from vendor_crds.kube.values import FieldPath, Json, JsonObject, map_at
from vendor_crds.validation.schema import (
    EMBEDDED,
    PRESERVE,
    RESOURCE_FIELDS,
    count_values,
    field_schema,
)


def with_defaults(schema: JsonObject, value: Json) -> Json:
    """A null takes the default too, unless the field is nullable."""
    return _Defaulter(value).filled(schema, value)


class _Defaulter:
    """Each item of a list's default takes defaults of its own, so nested lists multiply."""

    def __init__(self, whole: Json) -> None:
        self._added = 0
        # Scaled by the object's size as well, or many small objects would have no bound.
        own = limits.DEFAULTED_VALUES_FOR_EACH * count_values(whole)
        self._allowed = min(limits.DEFAULTED_VALUES_AT_LEAST + own, limits.DEFAULTED_VALUES)

    def filled(self, schema: JsonObject, value: Json, *, is_default: bool = False) -> Json:
        if value is None and not schema.get("nullable"):
            value, is_default = schema.get("default"), True
        if is_default:
            self._count(value)
        if isinstance(value, list):
            items = map_at(schema, "items")
            return [self.filled(items, item, is_default=is_default) for item in value]
        if not isinstance(value, dict):
            return value
        result = {}
        for name, child in value.items():
            described = field_schema(schema, name) or {}
            result[name] = self.filled(described, child, is_default=is_default)
        properties = map_at(schema, "properties")
        limits.judging.spend(len(properties) // 16)
        for name, described in properties.items():
            if (
                isinstance(described, dict)
                and described.get("default") is not None
                and name not in value
            ):
                result[name] = self.filled(described, described["default"], is_default=True)
        return result

    def _count(self, value: Json) -> None:
        if value is not None:
            self._added += 1 + (len(value) // 64 if isinstance(value, str) else 0)
        if self._added > self._allowed:
            cause = (
                f"the CRD's defaults add more than the limit of {limits.DEFAULTED_VALUES:,} values "
                f"to one object, or {limits.DEFAULTED_VALUES_AT_LEAST:,} plus "
                f"{limits.DEFAULTED_VALUES_FOR_EACH} for each of its own"
            )
            remedy = "Look for lists with a `default` whose items hold such lists, and remove it."
            raise Failure("limit-exceeded", cause, remedy)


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
