"""The third stage: a schema's `x-kubernetes-validations`."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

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
from vendor_crds.limits import judging
from vendor_crds.validation import formats
from vendor_crds.validation.cel import engine
from vendor_crds.validation.cel.names import escaped
from vendor_crds.validation.cel.runtime import limits, times
from vendor_crds.validation.cel.runtime.values import (
    Duration,
    FieldList,
    FieldMap,
    KeyedList,
    Optional,
    RuleError,
    Struct,
    some,
)
from vendor_crds.validation.schema import (
    LIST_KEYS,
    LIST_TYPE,
    VALIDATIONS,
    Violation,
    brief,
    canonical,
    children,
    field_schema,
)

_STRING_LITERAL = (
    r"""[rR]?(?:"{3}.*?"{3}|'{3}.*?'{3}|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|//[^\n]*"""
)
_HAS = re.compile(r"\bhas\([^()]*\)")
_OLD_SELF = re.compile(r"(?<![\w.])oldSelf\b")


class _Attempt(NamedTuple):
    """One run of a rule, and whether an unchanged object gets away with failing it."""

    variables: JsonObject
    excuses_false: bool = False
    excuses_error: bool = False


def without_literals(rule: str) -> str:
    return re.sub(_STRING_LITERAL, "''", rule, flags=re.DOTALL)


def uses_old_self(rule: str) -> bool:
    return "oldSelf" in rule and _OLD_SELF.search(without_literals(rule)) is not None


def field_path_steps(path: str) -> list[str]:
    return ["".join(step) for step in re.findall(r"\.([^.\[]+)|\['([^']*)'\]", path)]


def violations(schema: JsonObject, value: Json, previous: Json = None) -> Iterator[Violation]:
    """`previous` is the stored value, if there is one. A rule with no answer is `not-checked`."""
    spent = 0
    for rule, variables, path, is_map in _rules_to_run(schema, value, previous, ()):
        violation, cost = _run(rule, variables, path, is_map)
        if violation:
            yield violation
        if cost > limits.RULE_COST:
            return
        spent += cost
        if spent > limits.OBJECT_COST:
            yield _out_of_budget(path, violation)
            return


def _out_of_budget(path: FieldPath, last: Violation | None) -> Violation:
    if last and last.rule == "not-checked":
        return Violation(
            "not-checked", (), "too many rules reached a limit, so the rest were not run"
        )
    cause = f"the rules run over the API server's cost budget of {limits.OBJECT_COST:,} an object"
    return Violation("cel-failed", path, cause, is_ratcheted=False, reads="*", scope=())


def _rules_to_run(
    schema: JsonObject, value: Json, previous: Json, path: FieldPath
) -> Iterator[tuple[Json, JsonObject, FieldPath, bool]]:
    if value is None:
        return
    if rules := list_at(schema, VALIDATIONS):
        variables = {"self": _as_cel(schema, value)}
        if previous is not None:
            variables["oldSelf"] = _as_cel(schema, previous)
        for rule in rules:
            yield rule, variables, path, "additionalProperties" in schema
    keys = texts_at(schema, LIST_KEYS)
    # Of a list's items, only those of a map list can be matched with the stored ones.
    items = previous if keys and isinstance(previous, list) else []
    by_key = {_key_of(item, keys): item for item in reversed(items)}
    for step, described, child in children(schema, value):
        if isinstance(step, str):
            stored = dig(previous, step)
        else:
            stored = by_key.get(_key_of(child, keys)) if by_key else None
        yield from _rules_to_run(described, child, stored, (*path, step))


def _key_of(item: Json, keys: Iterable[str]) -> tuple[object, ...]:
    values = (dig(item, key) for key in keys)
    return tuple(canonical(value) if isinstance(value, dict | list) else value for value in values)


def _attempts(rule: Json, variables: JsonObject, path: FieldPath) -> Iterator[_Attempt]:
    if not uses_old_self(text_at(rule, "rule")):
        # The object as a whole never counts as unchanged.
        yield _Attempt(variables, excuses_false=bool(path))
    elif rule.get("optionalOldSelf"):
        if "oldSelf" in variables:
            yield _Attempt(variables | {"oldSelf": some(variables["oldSelf"])})
        # As for a new object. The stored one is never judged this way, not even at the root.
        yield _Attempt(variables | {"oldSelf": Optional()}, excuses_false=True, excuses_error=True)
    elif "oldSelf" in variables:
        yield _Attempt(variables)


def _run(
    rule: Json, variables: JsonObject, path: FieldPath, is_map: bool
) -> tuple[Violation | None, int]:
    """Also what the rule cost."""
    text, cost = text_at(rule, "rule"), 0
    for attempt in _attempts(rule, variables, path):
        outcome = engine.evaluate(text, attempt.variables)
        cost = max(cost, outcome.cost)
        if outcome.unknown:
            return Violation("not-checked", path, outcome.unknown), cost
        if outcome.value is not True:
            cause = _message(rule, attempt.variables)
            cause += f" ({outcome.error})" if outcome.error else ""
            place = (*path, *field_path_steps(text_at(rule, "fieldPath")))
            # A rule on a map may read every value without naming a key.
            reads = "*" if is_map else _HAS.sub("", text)
            is_ratcheted = attempt.excuses_error if outcome.error else attempt.excuses_false
            return Violation("cel-failed", place, cause, is_ratcheted, reads, scope=path), cost
    return None, cost


def _message(rule: JsonObject, variables: JsonObject) -> str:
    if expression := text_at(rule, "messageExpression"):
        computed = engine.evaluate(expression, {"oldSelf": variables["self"]} | variables).value
        message = computed.strip() if isinstance(computed, str) else ""
        # The server falls back on `message` in the same cases.
        if 0 < len(message) <= 5 * 1024 and "\n" not in message:
            return message
    return text_at(rule, "message") or f"fails the rule `{' '.join(text_at(rule, 'rule').split())}`"


def _as_cel(schema: JsonObject, value: Json) -> Json:
    judging.spend(2)
    if isinstance(value, list):
        items = [_as_cel(map_at(schema, "items"), item) for item in value]
        if schema.get(LIST_TYPE) not in ("set", "map"):
            return FieldList(items)
        # The server overlooks a key whose name needs an escape. So do we, by not escaping it.
        return KeyedList(items, texts_at(schema, LIST_KEYS))
    if isinstance(value, dict):
        fields = {
            name: _as_cel(field_schema(schema, name) or {}, child) for name, child in value.items()
        }
        if "properties" not in schema:
            return FieldMap(fields)
        return Struct({escaped(name): child for name, child in fields.items()})
    if schema.get("type") == "number" and type(value) is int:
        return float(value)
    if schema.get("type") == "integer" and type(value) is float and value.is_integer():
        return int(value)
    if schema.get("type") == "string" and isinstance(value, str):
        try:
            return _formatted(schema.get("format"), value)
        except (RuleError, ValueError):
            return RuleError(f"{brief(value)} cannot be read as {schema['format']}")
    return value


def _formatted(name: object, text: str) -> Json:
    if name == "date":
        return times.parse_time(f"{text}T00:00:00Z")
    if name == "date-time":
        return times.parse_time(text)
    if name == "duration":
        if (nanos := formats.duration_nanos(text)) is None:
            raise ValueError(text)
        return Duration(nanos)
    if name == "byte":
        # The server checks the standard alphabet, and then decodes with the one for URLs.
        if "+" in text or "/" in text:
            raise ValueError(text)
        return base64.urlsafe_b64decode(text)
    return text
