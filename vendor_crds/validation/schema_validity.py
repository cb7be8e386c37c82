"""Why the API server would refuse a schema."""

from __future__ import annotations

from collections.abc import Iterator

from vendor_crds.kube import patterns
from vendor_crds.kube.crd import is_dns_label, is_dns_subdomain
from vendor_crds.kube.values import (
    FieldPath,
    Json,
    JsonObject,
    dig,
    map_at,
    text_at,
    texts_at,
)
from vendor_crds.validation import coercion, constraints, shape
from vendor_crds.validation.cel import rules, validity
from vendor_crds.validation.schema import (
    EMBEDDED,
    INT_OR_STRING,
    JUNCTORS,
    LIST_KEYS,
    LIST_TYPE,
    MAP_TYPE,
    PRESERVE,
    VALIDATIONS,
    Violation,
    children,
    schema_path,
    subschemas,
)

_TYPES = ("object", "array", "string", "integer", "number", "boolean")
_UNSUPPORTED = (
    "$ref",
    "id",
    "definitions",
    "dependencies",
    "patternProperties",
    "additionalItems",
    "const",
    "deprecated",
    "readOnly",
    "writeOnly",
    "examples",
)
_NOT_IN_JUNCTORS = (
    "type",
    "default",
    "description",
    "nullable",
    "additionalProperties",
    VALIDATIONS,
)
_INT_OR_STRING_BRANCHES = [{"type": "integer"}, {"type": "string"}]


def problems(schema: JsonObject) -> Iterator[str]:
    if schema.get("type") not in ("object", None) or schema.get("nullable"):
        yield "a root that is not a plain object"
    described = map_at(schema, "properties", "metadata")
    extra = map_at(described, "properties").keys() - {"name", "generateName"}
    if extra or described.keys() - {"type", "properties", "default"}:
        yield "a schema for metadata, where only name and generateName may be restricted"
    yield from _walk(schema, (), is_correlatable=True)


def _walk(schema: JsonObject, path: tuple[str, ...], is_correlatable: bool) -> Iterator[str]:
    is_resource = not path or bool(schema.get(EMBEDDED))
    found = [
        *_about_structure(schema),
        *_about_keywords(schema),
        *_about_lists(schema),
        *(() if "*" in path else _about_default(schema)),  # The server skips those of a map.
        *validity.problems(schema, is_resource=is_resource, is_correlatable=is_correlatable),
    ]
    yield from (f"at {schema_path(path)}, {problem}" for problem in found)
    for step, child in subschemas(schema):
        matched = is_correlatable and (step != "[]" or schema.get(LIST_TYPE) == "map")
        yield from _walk(child, (*path, step), matched)


def _about_structure(schema: JsonObject) -> Iterator[str]:
    declared = schema.get("type")
    if not declared and not schema.get(INT_OR_STRING) and not schema.get(PRESERVE):
        yield "no type"
    elif declared and declared not in _TYPES:
        yield f"the unknown type `{declared}`"
    if declared == "array" and not isinstance(schema.get("items"), dict):
        yield "an array without one schema for its items"
    if not all(isinstance(it, dict) for it in map_at(schema, "properties").values()):
        yield "a property with no schema"
    if schema.get("properties") and schema.get("additionalProperties", True) is not True:
        yield "both properties and additionalProperties"
    if schema.get(PRESERVE) is False:
        yield f"{PRESERVE}: false, which must be true or absent"
    has_fields = schema.get("properties") or schema.get(PRESERVE)
    if schema.get(EMBEDDED) and (declared != "object" or not has_fields):
        yield "an embedded resource that is no object with fields"
    if MAP_TYPE in schema and (
        declared != "object" or schema[MAP_TYPE] not in ("atomic", "granular")
    ):
        yield f"an {MAP_TYPE} that does not fit"


def _about_keywords(schema: JsonObject) -> Iterator[str]:
    yield from (f"the unsupported keyword {it}" for it in _UNSUPPORTED if schema.get(it))
    for keyword in ("exclusiveMinimum", "exclusiveMaximum", "nullable"):
        if not isinstance(schema.get(keyword), bool | None):
            yield f"an {keyword} that is no boolean"
    if schema.get("uniqueItems"):
        yield "uniqueItems, which is forbidden"
    pattern = schema.get("pattern")
    if isinstance(pattern, str) and not patterns.compiled(pattern):
        yield f"the pattern `{pattern}`, which RE2 refuses"
    for keyword in JUNCTORS:
        branches = schema.get(keyword)
        if branches and branches != _INT_OR_STRING_BRANCHES:
            for branch in branches if isinstance(branches, list) else [branches]:
                yield from _about_branch(map_at(branch), keyword)


def _about_branch(branch: JsonObject, junctor: str) -> Iterator[str]:
    yield from (f"`{it}` inside {junctor}" for it in _NOT_IN_JUNCTORS if branch.get(it))
    yield from _about_keywords(branch)
    for _, child in subschemas(branch):
        yield from _about_branch(child, junctor)


def _about_lists(schema: JsonObject) -> Iterator[str]:
    kind, keys, items = schema.get(LIST_TYPE), texts_at(schema, LIST_KEYS), map_at(schema, "items")
    if kind is not None and (kind not in ("atomic", "set", "map") or schema.get("type") != "array"):
        yield f"an {LIST_TYPE} that does not fit"
    if (kind == "map") != bool(keys):
        yield f"only one of {LIST_TYPE}: map and {LIST_KEYS}"
    if kind in ("set", "map") and items.get("nullable"):
        yield f"nullable items in a list of type {kind}"
    if kind == "set" and items.get("type") == "object" and items.get(MAP_TYPE) != "atomic":
        yield "a set of objects that are not atomic"
    for key in keys:
        field: Json = dig(items, "properties", key)
        if not isinstance(field, dict) or field.get("type") in ("object", "array"):
            yield f"the list key `{key}`, which is no scalar field of its items"
        elif field.get("nullable") or not (
            "default" in field or key in texts_at(items, "required")
        ):
            yield f"the list key `{key}`, which is nullable, or optional with no default"


def _about_default(schema: JsonObject) -> Iterator[str]:
    default = schema.get("default")
    if default is None:
        return
    if any(coercion.unknown_fields(schema, default)):
        yield "a default with fields that its schema lacks"
    # Judged as the one field of an object, so that it may be an embedded resource itself.
    holder, value = {"type": "object", "properties": {"default": schema}}, {"default": default}
    broken = [
        *(it for it in shape.misfits(holder, value) if "metadata" in it.path),
        *constraints.violations(holder, value),
        *_malformed_names(holder, value, ()),
        *(it for it in rules.violations(holder, value, value) if it.rule == "cel-failed"),
    ]
    if broken:
        yield f"a default that breaks its own schema ({broken[0]})"


def _malformed_names(schema: JsonObject, value: Json, path: FieldPath) -> Iterator[Violation]:
    """The server checks these two formats in defaults, though not in objects."""
    check = {"k8s-long-name": is_dns_subdomain, "k8s-short-name": is_dns_label}.get(
        text_at(schema, "format")
    )
    if check and isinstance(value, str) and not check(value):
        yield Violation("value-invalid", path, f"is not a valid {schema['format']}")
    for step, described, child in children(schema, value):
        yield from _malformed_names(described, child, (*path, step))
