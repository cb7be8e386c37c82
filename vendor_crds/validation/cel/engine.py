"""Compiling and running CEL. The only module that touches the optional `cel-expr-python`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

from vendor_crds.kube import patterns
from vendor_crds.kube.values import Json
from vendor_crds.validation import formats
from vendor_crds.validation.cel import syntax
from vendor_crds.validation.cel.runtime import limits
from vendor_crds.validation.cel.runtime.values import RuleError

# Kubernetes has these and the engine does not, so a rule that fails on one may well be valid.
_KUBERNETES_NAMES = re.compile(
    r"\b(url|get[A-Z]\w+|quantity|is[A-Z]\w+|as[A-Z]\w+|add|sub|sign|compareTo|ip|cidr|family"
    r"|contains(IP|CIDR)|masked|prefixLength|semver|major|minor|patch|validate|named|find|findAll"
    r"|indexOf|lastIndexOf|transform\w+|existsOne|first|last|unwrap\w*|reverse|quote|includes"
    r"|sum|min|max|dns\w+|qualifiedName|labelValue|uri|uuid|byte|date|datetime)\s*\("
    r"|\b(sets|format|math|cel|lists|strings|base64|regex)\.\w+\("
    r"|\.(all|exists|exists_one)\(\s*\w+\s*,\s*\w+\s*,"
)
_QUANTITY = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?\Z", re.ASCII)
_MIXED_NUMBERS = re.compile(r"'_[<>]=?_' applied to '\((int|uint|double), (int|uint|double)\)'")


class CompileError(NamedTuple):
    problem: str
    # The API server would refuse it too.
    is_certain: bool


class Outcome(NamedTuple):
    """A value; or an `error` that the server meets too; or why there is no answer."""

    value: Json = None
    error: str = ""
    unknown: str = ""
    cost: int = 0


@cache
def is_installed() -> bool:
    return find_spec("cel_expr_python") is not None


def _find_all(text: str, pattern: str) -> list[str]:
    return [match.group(0) for match in patterns.compiled(pattern).finditer(text)]


def _functions(cel: Any) -> Iterator[Any]:
    text, items, anything = cel.Type.STRING, cel.Type.List(cel.Type.DYN), cel.Type.DYN
    flag = cel.Type.BOOL
    table: list[tuple[str, bool, list[Any], Any, Callable[..., Json]]] = [
        ("isIP", False, [text], flag, _is_ip),
        ("isCIDR", False, [text], flag, lambda it: formats.is_cidr(it, _strict_ip)),
        ("isURL", False, [text], flag, formats.is_uri),
        ("isQuantity", False, [text], flag, lambda it: _QUANTITY.match(it) is not None),
        ("find", True, [text, text], text, lambda *args: next(iter(_find_all(*args)), "")),
        ("findAll", True, [text, text], cel.Type.List(text), _find_all),
        ("isSorted", True, [items], flag, lambda it: it == sorted(it)),
        ("sum", True, [items], anything, lambda it: sum(it[1:], it[0]) if it else 0),
        ("min", True, [items], anything, min),
        ("max", True, [items], anything, max),
        ("sets.contains", False, [items, items], flag, lambda a, b: all(it in a for it in b)),
        ("sets.intersects", False, [items, items], flag, lambda a, b: any(it in a for it in b)),
    ]
    for name, is_member, parameters, result, work in table:
        overload = cel.Overload(f"k8s_{name}", result, parameters, is_member=is_member, impl=work)
        yield cel.FunctionDecl(name, [overload])


def _strict_ip(text: str) -> int | None:
    return None if text.lower().startswith("::ffff:") else formats.ip_version(text)


def _is_ip(text: str) -> bool:
    return _strict_ip(text) is not None


@cache
def _environment(types: tuple[tuple[str, str], ...]) -> Any:
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_lists, ext_optional, ext_strings

    variables = {"self": "dyn", "oldSelf": "dyn", **dict(types)}
    return cel.NewEnv(
        variables={name: cel.Type(signature) for name, signature in variables.items()},
        extensions=[ext_strings.ExtStrings(), ext_optional.ExtOptional(), ext_lists.ExtLists()],
        functions=list(_functions(cel)),
    )


@cache
def compile_rule(rule: str, types: tuple[tuple[str, str], ...] = ()) -> Any:
    """A program or a CompileError. `types` pairs names, such as `self.port`, with CEL types."""
    try:
        return _environment(types).compile(rule)
    except (RuntimeError, ValueError, TypeError) as error:
        problems = re.findall(r"<input>:[-\d]+:[-\d]+: ([^\n]*)", str(error)) or [str(error)]
        doubtful = _KUBERNETES_NAMES.search(rule) or all(map(_MIXED_NUMBERS.search, problems))
        is_syntax = problems[0].startswith("Syntax error")
        return CompileError(
            problems[0].removesuffix(" (in container '')"), is_syntax or not doubtful
        )


def evaluate(rule: str, variables: dict[str, Json]) -> Outcome:
    if not is_installed():
        return Outcome(unknown="CEL needs the extra `vendor-crds[cel]`")
    from vendor_crds.validation.cel.runtime import interpreter

    meter = limits.Meter()
    limits.meter.set(meter)
    try:
        return Outcome(interpreter.evaluate(syntax.parse(rule), variables), cost=meter.cost)
    except (RuleError, limits.CostError) as error:
        return Outcome(error=str(error), cost=meter.cost)
    except syntax.CompileError as error:
        return Outcome(unknown=f"it cannot be compiled: {error}")
    except limits.LimitError as error:
        return Outcome(unknown=f"it cannot be evaluated here: {error}", cost=limits.RULE_COST)
    except RecursionError:
        return Outcome(unknown="it cannot be evaluated here: it is nested too deeply")
