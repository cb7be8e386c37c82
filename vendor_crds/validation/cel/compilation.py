"""Every rule of a schema, compiled as the API server compiles it when the CRD is applied."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from vendor_crds.kube.values import JsonObject, list_at, map_at, text_at
from vendor_crds.validation.cel import cost, literals, syntax
from vendor_crds.validation.cel.checker import Checker
from vendor_crds.validation.cel.declarations import REQUEST_BYTES, Declared, bound
from vendor_crds.validation.cel.names import escaped
from vendor_crds.validation.cel.signatures import Need
from vendor_crds.validation.cel.type_system import BOOL, STRING, Type
from vendor_crds.validation.schema import LIST_TYPE, VALIDATIONS, schema_path, subschemas

# The server's budgets for one expression, and for all those of one version's schema.
RULE_BUDGET, SCHEMA_BUDGET = 10_000_000, 100_000_000


class Expression(NamedTuple):
    text: str
    # Why it does not compile.
    problem: str = ""
    # For all the values that it may run on in one object.
    cost: int = 0
    needs: frozenset[Need] = frozenset()
    uses_old_self: bool = False


class Site(NamedTuple):
    """A place in a schema."""

    schema: JsonObject
    path: tuple[str, ...]
    declared: Declared
    # How many such values an object can have. None if a list or a map above has no bound.
    cardinality: int | None
    # Whether a stored value can be matched to a new one, which `oldSelf` needs.
    is_correlatable: bool


class CompiledRule(NamedTuple):
    site: Site
    entry: JsonObject
    rule: Expression
    message: Expression

    def __str__(self) -> str:
        text = " ".join(self.rule.text.split())[:80]
        return f"at {schema_path(self.site.path)}, the rule `{text}`"


def compiled_rules(schema: JsonObject) -> Iterator[CompiledRule]:
    root = Site(schema, (), Declared(schema, ("self",), is_root=True), 1, is_correlatable=True)
    for site in _sites(root, is_below_a_rule=False):
        for entry in map(map_at, list_at(site.schema, VALIDATIONS)):
            rule = _compiled(text_at(entry, "rule"), entry, site, BOOL)
            runs = site.cardinality
            if runs is None:
                runs = REQUEST_BYTES // (site.declared.fewest_bytes + 1)
            # A message is paid for once, however many values there are.
            message = _compiled(text_at(entry, "messageExpression"), entry, site, STRING)
            yield CompiledRule(site, entry, rule._replace(cost=rule.cost * runs), message)


def _sites(site: Site, *, is_below_a_rule: bool) -> Iterator[Site]:
    schema = site.schema
    if schema.get(VALIDATIONS):
        is_below_a_rule = True
        yield site
    cardinality = _inner_cardinality(site)
    is_list = schema.get("type") == "array"
    is_correlatable = site.is_correlatable and (not is_list or schema.get(LIST_TYPE) == "map")
    for step, child in subschemas(schema):
        if not (child.get(VALIDATIONS) or any(subschemas(child))):
            continue
        # A rule above has declared `metadata` without its bounds, and that holds further down.
        inherited = site.declared.fields.get(escaped(step)) if is_below_a_rule else None
        declared = inherited or Declared(child, (*site.declared.place, step))
        inner = Site(child, (*site.path, step), declared, cardinality, is_correlatable)
        yield from _sites(inner, is_below_a_rule=is_below_a_rule)


def _inner_cardinality(site: Site) -> int | None:
    if site.schema.get("type") == "array":
        limit = bound(site.schema, "maxItems")
    elif site.schema.get("additionalProperties") is not None:
        limit = bound(site.schema, "maxProperties")
    else:
        limit = 1
    return None if limit is None or site.cardinality is None else limit * site.cardinality


def _compiled(text: str, entry: JsonObject, site: Site, result: Type) -> Expression:
    if not text.strip():
        return Expression(text)
    try:
        checker = Checker(site.declared, is_old_self_optional=entry.get("optionalOldSelf") is True)
        typed = checker.check(syntax.parse(text))
        if typed.type != result:
            return Expression(text, f"it gives no {result}, but {typed.type}")
        if problem := next(literals.problems(typed), ""):
            return Expression(text, problem)
        estimate = cost.estimate(typed, site.declared)
    except syntax.CompileError as error:
        return Expression(text, str(error))
    except RecursionError:
        return Expression(text, "it is nested too deeply")
    return Expression(text, "", estimate, frozenset(checker.needs), checker.uses_old_self)
