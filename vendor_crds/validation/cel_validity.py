"""CEL rules that the API server would not compile.

The engine knows nothing of a schema, so the fields that a rule reads from `self` are looked up
here and declared to it one by one.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from vendor_crds.kube.values import JsonObject, list_at, map_at, text_at
from vendor_crds.validation import cel_engine
from vendor_crds.validation.cel_rules import spellings, uses_old_self, without_literals
from vendor_crds.validation.schema import EMBEDDED, INT_OR_STRING, RESOURCE_FIELDS, VALIDATIONS

_CHAIN = re.compile(r"(?<![\w.])self((?:\.\??\w+\b(?!\s*\())*)")
_SCALARS = {"string": "string", "integer": "int", "number": "double", "boolean": "bool"}
_TYPED_FORMATS = ("byte", "date", "date-time", "duration")


def problems(schema: JsonObject, *, is_resource: bool, is_correlatable: bool) -> Iterator[str]:
    for rule in list_at(schema, VALIDATIONS):
        text = text_at(rule, "rule")
        if problem := _problem(text, {**schema, EMBEDDED: is_resource}, is_correlatable):
            yield f"the rule `{' '.join(text.split())[:80]}`, which does not compile: {problem}"


def _problem(rule: str, schema: JsonObject, is_correlatable: bool) -> str:
    if not rule.strip():
        return "it is empty"
    if uses_old_self(rule) and not is_correlatable:
        return "oldSelf cannot be used below a list that is not of type map"
    types = {}
    for chain in _CHAIN.findall(without_literals(rule)):
        field = schema
        for name in re.findall(r"\w+", chain):
            found = _field(field, name)
            if found is None:
                return f"there is no field `{name}`"
            field = found
        # `has(self.a)` needs `self.a` to stay a selection, rather than become a name.
        if "?" not in chain and not re.search(rf"has\(\s*self{re.escape(chain)}\s*\)", rule):
            types[f"self{chain}"] = _cel_type(field)
    if not cel_engine.is_installed():
        return ""
    typed = tuple(sorted((name, kind) for name, kind in types.items() if kind != "dyn"))
    program = cel_engine.compile_rule(rule, typed)
    if isinstance(program, cel_engine.CompileError):
        return program.problem if program.is_certain else ""
    is_condition = program.return_type().name() in ("BOOL", "DYN")
    return "" if is_condition else "it does not give a boolean"


def _field(schema: JsonObject, spelled: str) -> JsonObject | None:
    """None when there surely is no such field; empty when there is no telling."""
    if schema.get(EMBEDDED) and spelled in RESOURCE_FIELDS:
        return {}
    if not schema.get("type") or schema.get("additionalProperties"):
        return map_at(schema, "additionalProperties")
    properties = map_at(schema, "properties")
    found = (map_at(properties, it) for it in properties if spelled in spellings(it))
    return next(filter(_is_visible, found), None)


def _is_visible(schema: JsonObject) -> bool:
    """Rules cannot see a field that has no type, nor a list or a map of such."""
    inner = map_at(schema, "items") or map_at(schema, "additionalProperties")
    return _is_visible(inner) if inner else bool(schema.get("type") or schema.get(INT_OR_STRING))


def _cel_type(schema: JsonObject) -> str:
    if schema.get("format") in _TYPED_FORMATS or schema.get("nullable"):
        return "dyn"
    if schema.get("type") == "array":
        return f"list<{_cel_type(map_at(schema, 'items'))}>"
    return _SCALARS.get(text_at(schema, "type"), "dyn")
