"""A CRD is an object too: the fields that it may have, and their types."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from vendor_crds.kube.values import FieldPath, Json, JsonObject, dotted, list_at, text_at
from vendor_crds.validation.schema import VALIDATIONS, brief, type_of


class MapOf(NamedTuple):
    values: object


class Untyped(NamedTuple):
    """One of several shapes. Server-side apply cannot look inside, so unknown fields pass there."""

    choices: tuple[object, ...]


# A shape is a type's name, None for anything, [ITEM], {FIELD: SHAPE}, MapOf or Untyped.
_TEXTS = ["string"]


def _fields(shape: object, names: str) -> dict[str, object]:
    return dict.fromkeys(names.split(), shape)


_SCHEMA: dict[str, object] = {}
_SCHEMA |= {
    **_fields("string", "id $schema $ref description type format title pattern"),
    **_fields("string", "x-kubernetes-list-type x-kubernetes-map-type"),
    **_fields("number", "minimum maximum multipleOf"),
    **_fields("integer", "minLength maxLength minItems maxItems minProperties maxProperties"),
    **_fields("boolean", "exclusiveMinimum exclusiveMaximum uniqueItems nullable"),
    **_fields("boolean", "x-kubernetes-preserve-unknown-fields x-kubernetes-int-or-string"),
    **_fields("boolean", "x-kubernetes-embedded-resource"),
    **_fields(_TEXTS, "required x-kubernetes-list-map-keys"),
    **_fields(None, "default example"),
    **_fields([_SCHEMA], "allOf anyOf oneOf"),
    **_fields(MapOf(_SCHEMA), "properties patternProperties definitions"),
    **_fields(Untyped((_SCHEMA, "boolean")), "additionalProperties additionalItems"),
    "items": Untyped((_SCHEMA, [_SCHEMA])),
    "dependencies": MapOf(None),
    "not": _SCHEMA,
    "enum": [None],
    "externalDocs": _fields("string", "description url"),
    "x-kubernetes-validations": [
        _fields("string", "rule message messageExpression reason fieldPath")
        | {"optionalOldSelf": "boolean"}
    ],
}
_NAMES = _fields("string", "plural singular kind listKind") | _fields(
    _TEXTS, "shortNames categories"
)
_VERSION = {
    **_fields("string", "name deprecationWarning"),
    **_fields("boolean", "served storage deprecated"),
    "schema": {"openAPIV3Schema": _SCHEMA},
    "subresources": {
        "status": MapOf(None),
        "scale": _fields("string", "specReplicasPath statusReplicasPath labelSelectorPath"),
    },
    "additionalPrinterColumns": [
        _fields("string", "name type format description jsonPath") | {"priority": "integer"}
    ],
    "selectableFields": [{"jsonPath": "string"}],
}
_CLIENT_CONFIG = {
    **_fields("string", "url caBundle"),
    "service": _fields("string", "namespace name path") | {"port": "integer"},
}
_CRD = {
    **_fields("string", "apiVersion kind"),
    "metadata": None,
    "status": None,
    "spec": {
        **_fields("string", "group scope"),
        "names": _NAMES,
        "versions": [_VERSION],
        "preserveUnknownFields": "boolean",
        "conversion": {
            "strategy": "string",
            "webhook": {"clientConfig": _CLIENT_CONFIG, "conversionReviewVersions": _TEXTS},
        },
    },
}


def misfits(body: JsonObject) -> Iterator[str]:
    return _visit(_CRD, body, (), is_strict=True)


def _visit(shape: object, value: Json, path: FieldPath, *, is_strict: bool) -> Iterator[str]:
    if shape is None or value is None:
        return
    if isinstance(shape, Untyped):
        fitting = next((one for one in shape.choices if _fits(one, value)), shape.choices[0])
        yield from _visit(fitting, value, path, is_strict=False)
    elif not _fits(shape, value):
        yield f"has {brief(value)} at {_place(path)}, which must be of type {_type_of(shape)}"
    elif isinstance(shape, list):
        for index, item in enumerate(value):
            yield from _visit(shape[0], item, (*path, index), is_strict=is_strict)
    elif isinstance(shape, MapOf):
        for name, child in value.items():
            yield from _visit(shape.values, child, (*path, name), is_strict=is_strict)
    elif isinstance(shape, dict):
        if is_strict and (repeated := _repeated_rule(value)):
            yield f"lists the rule {brief(repeated)} twice at {_place(path)}"
        for name, child in value.items():
            if name not in shape and is_strict:
                yield f"has the unknown field `{name}` at {_place(path)}"
            # Descriptions and types are most of a CRD.
            elif type(child) is not str or shape.get(name) != "string":
                yield from _visit(shape.get(name), child, (*path, name), is_strict=is_strict)


def _repeated_rule(schema: JsonObject) -> str:
    if VALIDATIONS not in schema:
        return ""
    rules = Counter(text_at(rule, "rule") for rule in list_at(schema, VALIDATIONS))
    return next((rule for rule, number in rules.items() if number > 1), "")


def _type_of(shape: object) -> str:
    if isinstance(shape, str):
        return shape
    return "array" if isinstance(shape, list) else "object"


def _fits(shape: object, value: Json) -> bool:
    wanted, actual = _type_of(shape), type_of(value)
    if wanted == "integer" and actual == "number":
        return bool(abs(value) < 2**63 and value == int(value))
    return wanted == actual or (wanted, actual) == ("number", "integer")


def _place(path: FieldPath) -> str:
    return dotted(path).replace(".schema.openAPIV3Schema", "").replace(".properties.", ".")
