"""The second stage: types, required fields, enums, bounds, patterns, formats, `oneOf` and kin."""

from __future__ import annotations

import math
from collections.abc import Iterator

from vendor_crds import limits
from vendor_crds.findings import count, some
from vendor_crds.kube import patterns
from vendor_crds.kube.values import FieldPath, Json, JsonObject, list_at, map_at, texts_at
from vendor_crds.validation import formats, metadata
from vendor_crds.validation.schema import (
    BOUNDS,
    EMBEDDED,
    JUNCTORS,
    Violation,
    allowed_types,
    brief,
    canonical,
    children,
    type_of,
)

_SIZES = {
    "string": ("Length", "character"),
    "array": ("Items", "item"),
    "object": ("Properties", "field"),
}
_CONSTRAINTS = frozenset(
    (*BOUNDS, *JUNCTORS, EMBEDDED, "enum", "format", "multipleOf", "pattern", "required")
)


def violations(schema: JsonObject, value: Json, path: FieldPath = ()) -> Iterator[Violation]:
    limits.judging.spend(5)
    actual, allowed = type_of(value), allowed_types(schema)
    if value is None and allowed and not schema.get("nullable"):
        # Reading a stored object drops such a null, so it counts as changed at every apply.
        cause = "is null, which the CRD does not allow; give a value, or remove the field"
        yield Violation("null-value", path, cause, is_ratcheted=False)
        return
    if value is not None and allowed and actual not in allowed:
        wanted = " or ".join(allowed[:1] if "number" in allowed else allowed)
        yield Violation(
            "type-mismatch", path, f"must be of type {wanted}, not {actual} {brief(value)}"
        )
        return
    if not _CONSTRAINTS.isdisjoint(schema):
        yield from _of_field(schema, value, path, actual)
    if actual in ("object", "array"):
        for step, described, child in children(schema, value):
            yield from violations(described, child, (*path, step))


def _of_field(schema: JsonObject, value: Json, path: FieldPath, actual: str) -> Iterator[Violation]:
    choices = list_at(schema, "enum")
    if choices and not _is_one_of(value, choices):
        limits.judging.spend(5 * len(choices))
        cause = f"{brief(value)} is not one of {some(map(brief, choices), 12)}"
        yield Violation("value-invalid", path, cause, reads="*")
    if value is None:
        return
    for cause in _own_problems(schema, value, actual):
        yield Violation("value-invalid", path, cause)
    if actual == "object":
        yield from _fields(schema, value, path)
    if not schema.keys().isdisjoint(JUNCTORS):
        yield from _junctors(schema, value, path)


def _is_one_of(value: Json, choices: list[Json]) -> bool:
    limits.judging.spend(len(choices) // 16)
    if isinstance(value, str):
        return value in choices
    # Python's comparison is far quicker, but takes `true` for `1`.
    alike = (choice for choice in choices if choice == value)
    return value is not None and canonical(value) in map(canonical, alike)


def number_at(schema: JsonObject, keyword: str) -> int | float | None:
    found = schema.get(keyword)
    return found if isinstance(found, int | float) and not isinstance(found, bool) else None


def _own_problems(schema: JsonObject, value: Json, actual: str) -> Iterator[str]:
    if actual in ("integer", "number"):
        yield from _number_problems(schema, value)
    elif actual in _SIZES:
        suffix, noun = _SIZES[actual]
        least, most = number_at(schema, f"min{suffix}"), number_at(schema, f"max{suffix}")
        if least is not None and len(value) < least:
            yield f"must have at least {count(int(least), noun)}"
        if most is not None and len(value) > most:
            yield f"must have at most {count(int(most), noun)}"
    if actual == "string":
        pattern = schema.get("pattern")
        expression = isinstance(pattern, str) and patterns.compiled(pattern)
        if expression:
            limits.judging.spend(len(value) // 16)
        if expression and not expression.search(value):
            yield f"{brief(value)} does not match `{pattern}`"
        if (check := formats.check_for(schema.get("format"))) and not check(value):
            yield f"{brief(value)} is not a valid {schema['format']}"


def _number_problems(schema: JsonObject, value: int | float) -> Iterator[str]:
    def limit(keyword: str) -> int | float | None:
        # The server compares an integer with the whole part of a limit.
        found = number_at(schema, keyword)
        return int(found) if found is not None and type_of(value) == "integer" else found

    for keyword, sign, strictly, loosely in (
        ("minimum", 1, "above", "at least"),
        ("maximum", -1, "below", "at most"),
    ):
        bound, is_strict = limit(keyword), schema.get(f"exclusive{keyword.capitalize()}")
        if bound is not None and (value * sign < bound * sign or (is_strict and value == bound)):
            yield f"{value} must be {strictly if is_strict else loosely} {schema[keyword]}"
    if (factor := limit("multipleOf")) is not None and not _is_multiple(value, factor):
        yield f"{value} must be a multiple of {schema['multipleOf']}"


def _is_multiple(value: int | float, factor: int | float) -> bool:
    if factor <= 0 or isinstance(value, int):
        return factor > 0 and value % factor == 0
    ratio = value / factor
    return math.isfinite(ratio) and math.isclose(ratio, round(ratio), rel_tol=1e-9)


def _fields(schema: JsonObject, value: JsonObject, path: FieldPath) -> Iterator[Violation]:
    required = texts_at(schema, "required")
    limits.judging.spend(len(required) // 4)
    for name in required:
        if name not in value:
            yield Violation("field-required", (*path, name), "is required")
    if path and schema.get(EMBEDDED):
        yield from metadata.violations(value, path, is_namespaced=True)
        yield from metadata.malformed_times(value, path)


def _junctors(schema: JsonObject, value: Json, path: FieldPath) -> Iterator[Violation]:
    def first_problem(branch: Json) -> Violation | None:
        limits.judging.spend(20)
        return next(violations(map_at(branch), value, path), None)

    def failure(cause: str) -> Violation:
        branches = canonical([schema.get(keyword) for keyword in ("anyOf", "oneOf", "not")])
        limits.judging.spend(len(branches) // 16)
        return Violation(
            "value-invalid", path, cause, reads=branches if "properties" in branches else ""
        )

    for branch in list_at(schema, "allOf"):
        yield from violations(map_at(branch), value, path)
    for keyword in ("anyOf", "oneOf"):
        problems = [first_problem(branch) for branch in list_at(schema, keyword)]
        matches = problems.count(None)
        if problems and not matches:
            reasons = "; or ".join(list(dict.fromkeys(map(str, problems)))[:3])
            yield failure(f"fits none of its {keyword} alternatives ({reasons})")
        elif matches > 1 and keyword == "oneOf":
            yield failure(f"fits {matches} of its oneOf alternatives, and must fit exactly one")
    if isinstance(schema.get("not"), dict) and first_problem(schema["not"]) is None:
        yield failure(f"must not fit {brief(schema['not'])}")
