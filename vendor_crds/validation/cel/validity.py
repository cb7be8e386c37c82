"""CEL rules that the API server would not compile.

The engine knows nothing of a schema, so the fields that a rule reads from `self` are looked up
here and declared to it one by one.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from vendor_crds.kube import patterns
from vendor_crds.kube.values import JsonObject, list_at, map_at, text_at
from vendor_crds.validation.cel import engine
from vendor_crds.validation.cel.rules import (
    field_path_steps,
    spellings,
    uses_old_self,
    without_literals,
)
from vendor_crds.validation.schema import (
    EMBEDDED,
    INT_OR_STRING,
    RESOURCE_FIELDS,
    VALIDATIONS,
    field_schema,
)

_SELECTIONS = r"((?:\.\??\w+\b(?!\s*\())*)"
_CHAIN = re.compile(rf"(?<![\w.?])([a-zA-Z_]\w*){_SELECTIONS}")
_MACRO = r"\.(?:all|exists|exists_one|map|filter)\(\s*(\w+)\s*,(?!\s*\w+\s*,)"
_LITERAL_PATTERN = re.compile(r"""\.matches\(\s*(?:r?'([^'\\]*)'|r?"([^"\\]*)")\s*\)""")
_SCALARS = {"string": "string", "integer": "int", "number": "double", "boolean": "bool"}
_TYPED_FORMATS = ("byte", "date", "date-time", "duration")


def problems(schema: JsonObject, *, is_resource: bool, is_correlatable: bool) -> Iterator[str]:
    for rule in list_at(schema, VALIDATIONS):
        if problem := _about_rule(map_at(rule), {**schema, EMBEDDED: is_resource}, is_correlatable):
            yield f"the rule `{' '.join(text_at(rule, 'rule').split())[:80]}`, {problem}"


def _about_rule(rule: JsonObject, schema: JsonObject, is_correlatable: bool) -> str:
    text, message = text_at(rule, "rule").strip(), text_at(rule, "messageExpression")
    if not text:
        return "which is empty"
    if "\n" in text and not message and not text_at(rule, "message"):
        return "which has several lines and no message"
    if uses_old_self(text) and not is_correlatable:
        return "which uses oldSelf below a list that is not of type map"
    if (path := text_at(rule, "fieldPath")) and field_at(schema, path) is None:
        return f"whose fieldPath `{path}` names no field"
    names = {"self": schema} | ({} if rule.get("optionalOldSelf") else {"oldSelf": schema})
    if problem := _compile_error(text, names, "BOOL"):
        return f"which does not compile: {problem}"
    problem = message and _compile_error(message, names, "STRING")
    return problem and f"whose messageExpression does not compile: {problem}"


def field_at(schema: JsonObject, path: str) -> JsonObject | None:
    """For a path such as `.spec.a['b.c']`."""
    field: JsonObject | None = schema
    for step in field_path_steps(path):
        field = field and field_schema(field, step)
    return field


def _compile_error(expression: str, names: dict[str, JsonObject], result: str) -> str:
    for pattern in map("".join, _LITERAL_PATTERN.findall(expression)):
        if not patterns.compiled(pattern):
            return f"RE2 refuses `{pattern}`"
    code, names, types = without_literals(expression), dict(names), {}
    bound = re.findall(_MACRO, code)
    for match in _CHAIN.finditer(code):
        root, chain = match.groups()
        field = names.get(root, {})
        for name in re.findall(r"\w+", chain):
            found = _field(field, name)
            if found is None:
                return f"there is no field `{name}`"
            field = found
        # A macro's variable is an item of the list, if no other macro uses that name.
        if (macro := re.match(_MACRO, code[match.end() :])) and bound.count(macro[1]) == 1:
            names[macro[1]] = map_at(field, "items")
        # `has(self.a)` needs `self.a` to stay a selection, rather than become a name.
        if (
            root == "self"
            and "?" not in chain
            and not re.search(rf"has\(\s*self{re.escape(chain)}\s*\)", code)
        ):
            types[f"self{chain}"] = _cel_type(field)
    if not engine.is_installed():
        return ""
    typed = tuple(sorted((name, kind) for name, kind in types.items() if kind != "dyn"))
    program = engine.compile_rule(expression, typed)
    if isinstance(program, engine.CompileError):
        return program.problem if program.is_certain else ""
    return (
        "" if program.return_type().name() in (result, "DYN") else f"it gives no {result.lower()}"
    )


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
