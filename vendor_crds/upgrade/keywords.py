"""What the change of one schema keyword means. A new rule is one function and one line in RULES.

A rule gets the old and the new schema of a field, and yields each way in which it got stricter.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from vendor_crds.findings import some
from vendor_crds.kube.values import JsonObject, dig, list_at, text_at, texts_at
from vendor_crds.validation import formats
from vendor_crds.validation.constraints import number_at
from vendor_crds.validation.schema import (
    BOUNDS,
    EMBEDDED,
    INT_OR_STRING,
    JUNCTORS,
    LIST_KEYS,
    LIST_TYPE,
    MAP_TYPE,
    PRESERVE,
    VALIDATIONS,
    allowed_types,
    brief,
    canonical,
)

KeywordRule = Callable[[JsonObject, JsonObject], Iterator[str]]


def type_narrowed(old: JsonObject, new: JsonObject) -> Iterator[str]:
    before, after = allowed_types(old), allowed_types(new)
    if after and not (before and set(before) <= set(after)):
        names = (types[:1] if "number" in types else types for types in (before, after))
        yield "changed type from {} to {}".format(*(" or ".join(types) or "any" for types in names))


def enum_narrowed(old: JsonObject, new: JsonObject) -> Iterator[str]:
    before, after = list_at(old, "enum"), list_at(new, "enum")
    kept = set(map(canonical, after))
    if after and not before:
        yield f"now limited to {some(map(brief, after), 8)}"
    elif after and (lost := [value for value in before if canonical(value) not in kept]):
        yield f"no longer accepts {some(map(brief, lost), 8)}"


def bound_tightened(keyword: str) -> KeywordRule:
    sign = 1 if keyword.startswith("min") else -1
    exclusive = f"exclusive{keyword.capitalize()}"

    def strictness(schema: JsonObject) -> tuple[float, bool]:
        bound = number_at(schema, keyword)
        if bound is None:
            is_size = keyword not in ("minimum", "maximum")
            return 0 if is_size and sign > 0 else float("-inf"), False
        return bound * sign, bool(schema.get(exclusive))

    def rule(old: JsonObject, new: JsonObject) -> Iterator[str]:
        if strictness(new) > strictness(old):
            was = f" (was {old[keyword]})" if keyword in old else ""
            kind = ", exclusive" if new.get(exclusive) else ""
            yield f"{keyword} is now {new.get(keyword)}{kind}{was}"

    return rule


def multiple_changed(old: JsonObject, new: JsonObject) -> Iterator[str]:
    before, after = number_at(old, "multipleOf"), number_at(new, "multipleOf")
    if after and not (before and before % after == 0):
        yield f"must now be a multiple of {after}"


def pattern_changed(old: JsonObject, new: JsonObject) -> Iterator[str]:
    if pattern := text_at(new, "pattern"):
        yield f"must now match `{pattern[:100]}`" + (" (had another pattern)" * ("pattern" in old))


def format_changed(old: JsonObject, new: JsonObject) -> Iterator[str]:
    if formats.check_for(new.get("format")):
        yield f"must now be a valid {new['format']}"


def null_forbidden(old: JsonObject, new: JsonObject) -> Iterator[str]:
    if old.get("nullable") and not new.get("nullable"):
        yield "no longer accepts null"


def unknown_fields_dropped(old: JsonObject, new: JsonObject) -> Iterator[str]:
    def is_open(schema: JsonObject) -> bool:
        return bool(schema.get(PRESERVE) or schema.get("additionalProperties"))

    was_typed, is_typed = (
        isinstance(schema.get("additionalProperties"), dict) for schema in (old, new)
    )
    if is_open(old) and not is_open(new):
        yield "no longer keeps fields that it does not name"
    elif is_open(old) and is_typed and not was_typed:
        yield "now restricts the values of its fields"


def now_embedded(old: JsonObject, new: JsonObject) -> Iterator[str]:
    if new.get(EMBEDDED):
        yield "must now be a Kubernetes object, with apiVersion and kind"
    elif old.get(EMBEDDED) and not new.get(PRESERVE):
        yield "no longer keeps apiVersion, kind and metadata unless it names them"


def list_keyed(old: JsonObject, new: JsonObject) -> Iterator[str]:
    if new.get(LIST_TYPE) == "set":
        yield "may no longer hold duplicates"
    elif new.get(LIST_TYPE) == "map":
        yield f"must now be unique by {' and '.join(texts_at(new, LIST_KEYS))}"


def rule_added(old: JsonObject, new: JsonObject) -> Iterator[str]:
    def meaning(rule: object) -> tuple[str, bool]:
        return " ".join(text_at(rule, "rule").split()), bool(dig(rule, "optionalOldSelf"))

    known = set(map(meaning, list_at(old, VALIDATIONS)))
    for rule in list_at(new, VALIDATIONS):
        if meaning(rule) not in known:
            yield f"has a new rule: {text_at(rule, 'message') or f'`{meaning(rule)[0][:100]}`'}"


def junctor_changed(keyword: str) -> KeywordRule:
    def rule(old: JsonObject, new: JsonObject) -> Iterator[str]:
        before, after = (
            {canonical(branch) for branch in list_at(side, keyword)} for side in (old, new)
        )
        spells_int_or_string = new.get(INT_OR_STRING) and after == {
            '{"type": "integer"}',
            '{"type": "string"}',
        }
        is_looser = {"anyOf": bool(before) and before <= after, "allOf": after <= before}.get(
            keyword
        )
        if new.get(keyword) and not is_looser and not spells_int_or_string:
            yield f"has a {'changed' if keyword in old else 'new'} {keyword}"

    return rule


def harmless(old: JsonObject, new: JsonObject) -> Iterator[str]:
    """Documentation, or only how fields are shared between managers."""
    return iter(())


RULES: dict[str, KeywordRule] = {
    **{keyword: bound_tightened(keyword) for keyword in BOUNDS},
    **{keyword: junctor_changed(keyword) for keyword in JUNCTORS},
    **dict.fromkeys(("title", "example", "externalDocs", MAP_TYPE), harmless),
    "exclusiveMinimum": bound_tightened("minimum"),
    "exclusiveMaximum": bound_tightened("maximum"),
    "type": type_narrowed,
    INT_OR_STRING: type_narrowed,
    "enum": enum_narrowed,
    "multipleOf": multiple_changed,
    "pattern": pattern_changed,
    "format": format_changed,
    "nullable": null_forbidden,
    PRESERVE: unknown_fields_dropped,
    "additionalProperties": unknown_fields_dropped,
    EMBEDDED: now_embedded,
    LIST_TYPE: list_keyed,
    LIST_KEYS: list_keyed,
    VALIDATIONS: rule_added,
}
