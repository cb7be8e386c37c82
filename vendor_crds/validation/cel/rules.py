"""The third stage: a schema's `x-kubernetes-validations`."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache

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
from vendor_crds.validation import formats
from vendor_crds.validation.cel import engine
from vendor_crds.validation.schema import LIST_KEYS, VALIDATIONS, Violation, children, field_schema

_RESERVED = re.compile(
    "true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package"
    "|namespace|return|var|void|while"
)
_ESCAPES = (("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__"))
_STRING_LITERAL = (
    r"""[rR]?(?:"{3}.*?"{3}|'{3}.*?'{3}|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|//[^\n]*"""
)
_HAS = re.compile(r"\bhas\([^()]*\)")
_OLD_SELF = re.compile(r"(?<![\w.])oldSelf\b")


def without_literals(rule: str) -> str:
    return re.sub(_STRING_LITERAL, "''", rule, flags=re.DOTALL)


def uses_old_self(rule: str) -> bool:
    return "oldSelf" in rule and _OLD_SELF.search(without_literals(rule)) is not None


def field_path_steps(path: str) -> list[str]:
    return ["".join(step) for step in re.findall(r"\.([^.\[]+)|\['([^']*)'\]", path)]


@cache
def spellings(name: str) -> list[str]:
    """What a rule may call a property."""
    if _RESERVED.fullmatch(name):
        return [f"__{name}__", name]
    for character, escape in _ESCAPES:
        name = name.replace(character, escape)
    return [name]


def violations(
    schema: JsonObject, value: Json, previous: Json = None, path: FieldPath = ()
) -> Iterator[Violation]:
    """`previous` is the stored value, if there is one. A rule with no answer is `not-checked`."""
    if value is None:
        return
    if rules := list_at(schema, VALIDATIONS):
        variables = {"self": _as_cel(schema, value)}
        if previous is not None:
            variables["oldSelf"] = _as_cel(schema, previous)
        for rule in rules:
            yield from _run(rule, variables, path, "additionalProperties" in schema)
    for step, described, child in children(schema, value):
        stored = _stored_child(schema, previous, step, child)
        yield from violations(described, child, stored, (*path, step))


def _stored_child(schema: JsonObject, previous: Json, step: str | int, child: Json) -> Json:
    """Of a list's items, only those of a map list can be matched with the stored ones."""
    if isinstance(step, str):
        return dig(previous, step)
    keys = texts_at(schema, LIST_KEYS)
    if not keys or not isinstance(previous, list):
        return None
    same = (item for item in previous if all(dig(item, key) == dig(child, key) for key in keys))
    return next(same, None)


def _run(rule: Json, variables: JsonObject, path: FieldPath, is_map: bool) -> Iterator[Violation]:
    text = text_at(rule, "rule")
    # Each expression, and whether an unchanged object gets away with failing it.
    attempts = [(text, True)]
    if uses_old_self(text):
        is_optional = rule.get("optionalOldSelf")
        stored = _OLD_SELF.sub("optional.of(oldSelf)", text) if is_optional else text
        attempts = [(stored, False)] if "oldSelf" in variables else []
        attempts += [(_OLD_SELF.sub("optional.none()", text), True)] if is_optional else []
    for expression, is_ratcheted in attempts:
        outcome = engine.evaluate(expression, variables)
        if outcome.unknown:
            yield Violation("not-checked", path, outcome.unknown)
        elif outcome.value is not True:
            cause = _message(rule, variables) + (f" ({outcome.error})" if outcome.error else "")
            place = (*path, *field_path_steps(text_at(rule, "fieldPath")))
            # A rule on a map may read every value without naming a key.
            reads = "*" if is_map else _HAS.sub("", text)
            is_ratcheted = is_ratcheted and not outcome.error
            yield Violation("cel-failed", place, cause, is_ratcheted, reads, scope=path)
            return


def _message(rule: JsonObject, variables: JsonObject) -> str:
    if expression := text_at(rule, "messageExpression"):
        computed = engine.evaluate(expression, {"oldSelf": variables["self"]} | variables).value
        if computed and isinstance(computed, str):
            return computed
    return text_at(rule, "message") or f"fails the rule `{' '.join(text_at(rule, 'rule').split())}`"


def _as_cel(schema: JsonObject, value: Json) -> Json:
    if isinstance(value, list):
        return [_as_cel(map_at(schema, "items"), item) for item in value]
    if isinstance(value, dict):
        properties = map_at(schema, "properties")
        return {
            spelled: _as_cel(field_schema(schema, name) or {}, child)
            for name, child in value.items()
            if child is not None or name not in properties
            for spelled in (spellings(name) if name in properties else [name])
        }
    if schema.get("type") == "number" and type(value) is int:
        return float(value)
    return _formatted(schema.get("format"), value) if isinstance(value, str) else value


def _formatted(name: object, text: str) -> Json:
    with suppress(ValueError, OverflowError):
        if name in ("date", "date-time"):
            return engine.as_time(datetime.fromisoformat(text.upper()))
        if name == "duration" and (seconds := formats.duration_seconds(text)) is not None:
            return engine.as_time(timedelta(seconds=seconds))
        if name == "byte":
            return base64.b64decode(text)
    return text
