"""CEL rules for which the API server would refuse a CRD."""

from __future__ import annotations

import re
from collections.abc import Iterator

from vendor_crds.kube.values import JsonObject, text_at
from vendor_crds.validation.cel.compilation import (
    RULE_BUDGET,
    SCHEMA_BUDGET,
    CompiledRule,
    compiled_rules,
)
from vendor_crds.validation.schema import field_at

_REASONS = ("FieldValueInvalid", "FieldValueForbidden", "FieldValueRequired", "FieldValueDuplicate")
_LINE_BREAK = re.compile(r"[\r\n]")
_BOUNDS = "maxItems, maxProperties and maxLength on and above the fields that are read lower it"


def problems(schema: JsonObject) -> Iterator[str]:
    """For the whole schema of one version."""
    rules = list(compiled_rules(schema))
    found = [f"{rule}, {problem}" for rule in rules if (problem := _about_rule(rule))]
    yield from dict.fromkeys(found)
    total = sum(rule.rule.cost + rule.message.cost for rule in rules)
    if total > SCHEMA_BUDGET and not found:
        dearest = max(rules, key=lambda rule: rule.rule.cost + rule.message.cost)
        yield f"rules whose total {_over(total, SCHEMA_BUDGET)}; the dearest is {dearest}"


def _about_rule(compiled: CompiledRule) -> str:
    site, entry, rule, message = compiled
    if problem := _about_entry(entry, site.schema):
        return problem
    if rule.problem:
        return f"which does not compile: {rule.problem}"
    if message.problem:
        return f"whose messageExpression does not compile: {message.problem}"
    if rule.uses_old_self and not site.is_correlatable:
        return "which uses oldSelf below a list that is not of type map"
    if not rule.uses_old_self and entry.get("optionalOldSelf") is not None:
        return "which sets optionalOldSelf and does not use oldSelf"
    if rule.cost > RULE_BUDGET:
        return f"whose {_over(rule.cost, RULE_BUDGET)}"
    if message.cost > RULE_BUDGET:
        return f"whose messageExpression's {_over(message.cost, RULE_BUDGET)}"
    return ""


def _about_entry(entry: JsonObject, schema: JsonObject) -> str:
    text, message = text_at(entry, "rule"), text_at(entry, "message").strip()
    if not text.strip():
        return "which is empty"
    for key in ("message", "messageExpression", "fieldPath"):
        if text_at(entry, key).isspace():
            return f"whose {key} is blank"
    if _LINE_BREAK.search(message):
        return "whose message has several lines"
    if _LINE_BREAK.search(text.strip()) and not message:
        return "which has several lines and no message"
    if entry.get("reason") not in (None, *_REASONS):
        return f"whose reason `{entry['reason']}` is none of {', '.join(_REASONS)}"
    path = text_at(entry, "fieldPath")
    if path and (_LINE_BREAK.search(path) or field_at(schema, path) is None):
        return f"whose fieldPath `{path}` names no field"
    return ""


def _over(cost: int, budget: int) -> str:
    """With as many digits as the server prints."""
    factor = cost / budget
    times = "more than 100" if factor > 100 else f"{factor:.{6 if factor < 1.5 else 1}f}"
    return f"estimated cost is {times} times the budget ({_BOUNDS})"
