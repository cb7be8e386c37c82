"""A schema as the server declares it to CEL: each value's type, and how large it can be."""

from __future__ import annotations

from functools import cached_property

from vendor_crds.kube.values import JsonObject, dig, list_at, map_at, text_at, texts_at
from vendor_crds.validation.cel.names import escaped
from vendor_crds.validation.cel.type_system import DYN, STRING, Type
from vendor_crds.validation.schema import EMBEDDED, INT_OR_STRING

# What a schema leaves unbounded is taken to fill a whole request.
REQUEST_BYTES = 3 * 1024 * 1024
_BYTES_PER_CHARACTER = 4
# The CEL type, and the fewest bytes that a value takes as JSON.
_SCALARS = {"string": ("string", 2), "integer": ("int", 1), "number": ("double", 1)}
_SCALARS |= {"boolean": ("bool", 4)}
_FORMATS = {"byte": ("bytes", 2), "duration": ("duration", 3), "date": ("timestamp", 12)}
_FORMATS |= {"date-time": ("timestamp", 21)}
_FORMAT_SIZES = {"duration": 32, "date": 12, "date-time": 32}
_TEXT: JsonObject = {"type": "string"}
_RESOURCE: JsonObject = {
    "kind": _TEXT,
    "apiVersion": _TEXT,
    "metadata": {"type": "object", "properties": {"name": _TEXT, "generateName": _TEXT}},
}


def bound(schema: JsonObject, keyword: str) -> int | None:
    value = schema.get(keyword)
    return max(int(value), 0) if isinstance(value, int | float) and abs(value) < 2**63 else None


class Declared:
    """The parts are worked out on demand, since a rule reads little of a large schema."""

    def __init__(self, schema: JsonObject, place: tuple[str, ...], is_root: bool = False) -> None:
        self._schema, self.place = schema, place
        self._is_resource = is_root or bool(schema.get(EMBEDDED))
        self._kind = "dyn" if schema.get(INT_OR_STRING) else text_at(schema, "type")

    @cached_property
    def element(self) -> Declared | None:
        """A list's item, or a map's value."""
        keyword = {"array": "items", "object": "additionalProperties"}.get(self._kind, "")
        inner = self._schema.get(keyword)
        return Declared(inner, (*self.place, "*")) if isinstance(inner, dict) else None

    @cached_property
    def _properties(self) -> dict[str, Declared]:
        if self._kind != "object" or self.element:
            return {}
        properties = map_at(self._schema, "properties")
        if self._is_resource and not _describes_a_resource(properties):
            properties = properties | _RESOURCE
        return {
            name: Declared(map_at(properties, name), (*self.place, name)) for name in properties
        }

    @cached_property
    def fields(self) -> dict[str, Declared]:
        """By the names that rules use."""
        return {escaped(name): field for name, field in self._properties.items() if field.type}

    @cached_property
    def _scalar(self) -> tuple[str, int] | None:
        by_format = self._kind == "string" and _FORMATS.get(text_at(self._schema, "format"))
        return by_format or _SCALARS.get(self._kind)

    @cached_property
    def type(self) -> Type | None:
        """None if rules cannot see it: it has no type, or is a list or a map of such."""
        if self._kind == "dyn":
            return DYN
        if self.element:
            inner = self.element.type
            if inner is None:
                return None
            return Type("list", (inner,)) if self._kind == "array" else Type("map", (STRING, inner))
        if self._kind == "object":
            return Type("object", place=self.place)
        return Type(self._scalar[0]) if self._scalar else None

    @cached_property
    def fewest_bytes(self) -> int:
        if self._kind == "dyn":
            return 1
        if self._scalar:
            return self._scalar[1]
        required = texts_at(self._schema, "required")
        return len("{}") + sum(
            len(f'"{name}":,'.encode()) + field.fewest_bytes
            for name, field in self._properties.items()
            if name in required and field.type and field._schema.get("default") is None
        )

    @cached_property
    def largest_size(self) -> int:
        """In items, or in bytes for a string. The server counts 0 for objects and numbers."""
        schema, room = self._schema, REQUEST_BYTES - 2
        if self.element:
            keyword, overhead = ("maxItems", 1) if self._kind == "array" else ("maxProperties", 6)
            limit = bound(schema, keyword)
            return room // (self.element.fewest_bytes + overhead) if limit is None else limit
        if self._kind not in ("string", "dyn"):
            return 0
        format_name = text_at(schema, "format") if self._kind == "string" else ""
        if format_name in _FORMAT_SIZES:
            return _FORMAT_SIZES[format_name]
        if (limit := bound(schema, "maxLength")) is not None:
            return limit if format_name == "byte" else limit * _BYTES_PER_CHARACTER
        if self.type == STRING and (choices := list_at(schema, "enum")):
            texts = (choice.encode(errors="replace") for choice in choices if type(choice) is str)
            return max(map(len, texts), default=0)
        return room


def _describes_a_resource(properties: JsonObject) -> bool:
    metadata = map_at(properties, "metadata", "properties")
    texts = [properties.get("kind"), properties.get("apiVersion")]
    texts += [metadata.get("name"), metadata.get("generateName")]
    return dig(properties, "metadata", "type") == "object" and all(
        dig(text, "type") == "string" for text in texts
    )
