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
    list_at,
    map_at,
    text_at,
    texts_at,
)
from vendor_crds.validation import coercion, constraints, shape
from vendor_crds.validation.schema import (
    BOUNDS,
    EMBEDDED,
    INT_OR_STRING,
    JUNCTORS,
    LIST_KEYS,
    LIST_TYPE,
    MAP_TYPE,
    PRESERVE,
    RESOURCE_FIELDS,
    VALIDATIONS,
    Violation,
    children,
    counted,
    schema_path,
    subschemas,
)

_TYPES = ("object", "array", "string", "integer", "number", "boolean")
_UNSUPPORTED = (
    "$ref",
    "$schema",
    "id",
    "definitions",
    "dependencies",
    "patternProperties",
    "additionalItems",
)
_NOT_IN_JUNCTORS = (
    *("type", "default", "title", "description", "nullable"),
    *(PRESERVE, EMBEDDED, INT_OR_STRING, LIST_TYPE, LIST_KEYS, MAP_TYPE, VALIDATIONS),
)
# These count as set whatever their value. The others do not when they are empty or false.
_POINTERS = (
    "$ref",
    "not",
    "default",
    "additionalProperties",
    "additionalItems",
    "dependencies",
    LIST_TYPE,
    MAP_TYPE,
    *BOUNDS,
)
_INT_OR_STRING_BRANCHES = [{"type": "integer"}, {"type": "string"}]


def is_set(schema: JsonObject, keyword: str) -> bool:
    value = schema.get(keyword)
    return value is not None if keyword in _POINTERS else bool(value)


def problems(schema: JsonObject) -> Iterator[str]:
    if schema.get("type") not in ("object", None) or schema.get("nullable"):
        yield "a root that is not a plain object"
    if is_set(schema, "additionalProperties"):
        yield "additionalProperties at the root"
    if is_set(schema, "default") and not (dig(schema, "default", "kind")):
        yield "a default at the root that is no whole object"
    described = map_at(schema, "properties", "metadata")
    extra = map_at(described, "properties").keys() - {"name", "generateName"}
    keywords = described.keys() - {"type", "properties", "example", "externalDocs"}
    if extra or any(is_set(described, keyword) for keyword in keywords):
        yield "a schema for metadata, where only name and generateName may be restricted"
    for name in RESOURCE_FIELDS:
        if any(is_set(part, "default") for part in _with_parts(map_at(schema, "properties", name))):
            yield f"a default in {name} at the root"
    for keyword, branch in _branches(schema):
        if undescribed := next(_undescribed(branch, schema), None):
            yield f"`{undescribed}` inside {keyword} at the root, but not outside it"
    yield from _walk(schema, ())
    from vendor_crds.validation.cel import validity

    yield from validity.problems(schema)


def _with_parts(schema: JsonObject) -> Iterator[JsonObject]:
    yield schema
    for _, child in subschemas(schema):
        yield from _with_parts(child)


def _branches(schema: JsonObject) -> Iterator[tuple[str, JsonObject]]:
    for keyword in JUNCTORS:
        branches = schema.get(keyword)
        if branches:
            listed = branches if isinstance(branches, list) else [branches]
            yield from ((keyword, map_at(branch)) for branch in listed)


def _undescribed(branch: JsonObject, schema: JsonObject) -> Iterator[str]:
    """The server looks for these only in the junctors of the root."""
    described = dict(subschemas(schema))
    for step, child in subschemas(branch):
        yield from _undescribed(child, described[step]) if step in described else [step]
    for _, nested in _branches(branch):
        yield from _undescribed(nested, schema)


def _walk(schema: JsonObject, path: tuple[str, ...]) -> Iterator[str]:
    is_resource = not path or bool(schema.get(EMBEDDED))
    found = [
        *_about_structure(schema),
        *(_about_resource(schema) if is_resource else ()),
        *_about_keywords(schema),
        *_about_lists(schema),
        *(() if "*" in path else _about_default(schema)),  # The server skips those of a map.
    ]
    yield from (f"at {schema_path(path)}, {problem}" for problem in found)
    for step, child in subschemas(schema):
        yield from _walk(child, (*path, step))


def _about_structure(schema: JsonObject) -> Iterator[str]:
    declared = schema.get("type")
    if not declared and not schema.get(INT_OR_STRING) and not schema.get(PRESERVE):
        yield "no type"
    elif declared and declared not in _TYPES:
        yield f"the unknown type `{declared}`"
    if declared == "array" and not isinstance(schema.get("items"), dict):
        yield "an array without one schema for its items"
    if not all(isinstance(child, dict) for child in map_at(schema, "properties").values()):
        yield "a property with no schema"
    if schema.get("properties") and schema.get("additionalProperties", True) is not True:
        yield "both properties and additionalProperties"
    if schema.get(PRESERVE) is False:
        yield f"{PRESERVE}: false, which must be true or absent"
    if schema.get(INT_OR_STRING) and (schema.get(PRESERVE) or schema.get(EMBEDDED)):
        yield f"{INT_OR_STRING} on a field that preserves unknown fields or is a resource"
    has_fields = schema.get("properties") or schema.get(PRESERVE)
    if schema.get(EMBEDDED) and (declared != "object" or not has_fields):
        yield "an embedded resource that is no object with fields"
    if is_set(schema, MAP_TYPE) and (
        declared != "object" or schema[MAP_TYPE] not in ("atomic", "granular")
    ):
        yield f"an {MAP_TYPE} that does not fit"


def _about_resource(schema: JsonObject) -> Iterator[str]:
    if schema.get(EMBEDDED) and is_set(schema, "additionalProperties"):
        yield "an embedded resource with additionalProperties"
    fields = map_at(schema, "properties")
    for name, wanted in (("apiVersion", "string"), ("kind", "string"), ("metadata", "object")):
        if name in fields and text_at(fields[name], "type") != wanted:
            yield f"a resource's {name} that is no {wanted}"
    if any(part.get(EMBEDDED) for part in _with_parts(map_at(fields, "metadata"))):
        yield "an embedded resource inside metadata"


def _about_keywords(schema: JsonObject, *, may_name_types: bool = True) -> Iterator[str]:
    """`may_name_types` permits the two ways of spelling out int-or-string."""
    if not schema.keys().isdisjoint(_UNSUPPORTED):
        yield from (f"the unsupported keyword {key}" for key in _UNSUPPORTED if is_set(schema, key))
    if schema.get("uniqueItems"):
        yield "uniqueItems, which is forbidden"
    if isinstance(schema.get("items"), list) and schema["items"]:
        yield "a list of schemas for its items"
    pattern = schema.get("pattern")
    if isinstance(pattern, str) and not patterns.compiled(pattern):
        yield f"the pattern `{pattern}`, which RE2 refuses"
    if schema.keys().isdisjoint(JUNCTORS):
        return
    is_spelled_out = may_name_types and schema.get("anyOf") == _INT_OR_STRING_BRANCHES
    first = next(iter(list_at(schema, "allOf")), None)
    for keyword, branch in _branches(schema):
        if keyword != "anyOf" or not is_spelled_out:
            yield from _about_branch(branch, keyword, may_name_types and branch is first)


def _about_branch(branch: JsonObject, junctor: str, may_name_types: bool = False) -> Iterator[str]:
    yield from (f"`{key}` inside {junctor}" for key in _NOT_IN_JUNCTORS if is_set(branch, key))
    if branch.get("additionalProperties"):
        yield f"`additionalProperties` inside {junctor}"
    if "metadata" in map_at(branch, "properties"):
        yield f"`metadata` inside {junctor}"
    yield from _about_keywords(branch, may_name_types=may_name_types)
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
    if kind == "set" and items.get(LIST_TYPE) not in (None, "atomic"):
        yield "a set of lists that are not atomic"
    if kind == "map" and (items.get("type") != "object" or len(set(keys)) < len(keys)):
        yield "a map list whose items are no objects, or whose keys repeat"
    for key in keys:
        field: Json = dig(items, "properties", key)
        if not isinstance(field, dict) or field.get("type") in ("object", "array"):
            yield f"the list key `{key}`, which is no scalar field of its items"
        elif field.get("nullable") or not (
            is_set(field, "default") or key in texts_at(items, "required")
        ):
            yield f"the list key `{key}`, which is nullable, or optional with no default"


def _about_default(schema: JsonObject) -> Iterator[str]:
    default = schema.get("default")
    if default is None:
        return
    from vendor_crds.validation.cel import rules

    if any(coercion.unknown_fields(schema, default)):
        yield "a default with fields that its schema lacks"
    # Judged as the one field of an object, so that it may be an embedded resource itself.
    holder, value = {"type": "object", "properties": {"default": schema}}, {"default": default}
    broken = [
        *(misfit for misfit in shape.misfits(holder, value) if "metadata" in misfit.path),
        *counted(constraints.violations(holder, value)),
        *_malformed_names(holder, value, ()),
        *(found for found in rules.violations(holder, value, value) if found.rule == "cel-failed"),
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
