"""The macros that bind a variable: `all`, `map`, `transformMap`, `optMap` and the like."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from vendor_crds.validation.cel.runtime import limits
from vendor_crds.validation.cel.runtime.functions import call
from vendor_crds.validation.cel.runtime.lists import sort_by
from vendor_crds.validation.cel.runtime.prices import price
from vendor_crds.validation.cel.runtime.values import RuleError, Value, as_bool, some
from vendor_crds.validation.cel.syntax import Node

Scope = dict[str, Value]
Evaluate = Callable[[Node, Scope], Value]
# Each with the number of variables that it binds, by the number of its arguments.
MACROS = {
    "all": {2: 1, 3: 2},
    "exists": {2: 1, 3: 2},
    "exists_one": {2: 1, 3: 2},
    "existsOne": {2: 1, 3: 2},
    "filter": {2: 1},
    "map": {2: 1, 3: 1},
    "sortBy": {2: 1},
    "optMap": {2: 1},
    "optFlatMap": {2: 1},
    "transformList": {3: 2, 4: 2},
    "transformMap": {3: 2, 4: 2},
    "transformMapEntry": {3: 2, 4: 2},
}
# What the server charges for adding one item to a macro's result.
_APPEND_COST = 12


def short_circuit(
    evaluate: Evaluate, operands: Iterable[tuple[Node, Scope]], decisive: bool
) -> bool:
    """`&&` and `||`, where a decisive operand hides an error on either side of it."""
    failure = None
    for node, scope in operands:
        try:
            if as_bool(evaluate(node, scope)) is decisive:
                return decisive
        except RuleError as error:
            failure = failure or error
    if failure:
        raise failure
    return not decisive


def run(evaluate: Evaluate, node: Node, outer: Scope) -> Value:
    receiver, *arguments = node.children
    count = MACROS[node.name][len(arguments)]
    names = [variable.name for variable in arguments[:count]]
    *conditions, body = arguments[count:]
    subject = evaluate(receiver, outer)
    if node.name in ("optMap", "optFlatMap"):
        if not call("hasValue", [subject]):
            return subject
        result = evaluate(body, outer | {names[0]: subject.value})
        return some(result) if node.name == "optMap" else result
    bindings = partial(_bindings, subject, names, outer)
    if node.name in ("all", "exists"):
        is_exists = node.name == "exists"
        operands = ((body, scope) for scope in bindings(4 if is_exists else 3))
        return short_circuit(evaluate, operands, is_exists)
    if node.name in ("exists_one", "existsOne"):
        return sum(as_bool(evaluate(body, scope)) for scope in bindings(0)) == 1
    if node.name == "filter":
        conditions, body = [body], arguments[0]
    results = (
        (scope[names[0]], evaluate(body, scope))
        for scope in bindings(0)
        if all(as_bool(evaluate(condition, scope)) for condition in conditions)
    )
    return _collect(node.name, results)


def _bindings(subject: Value, names: list[str], outer: Scope, cost: int) -> Iterator[Scope]:
    if not isinstance(subject, list | dict):
        raise RuleError("a macro needs a list or a map")
    entries = subject.items() if isinstance(subject, dict) else enumerate(subject)
    for key, item in entries:
        limits.spend(cost)
        limits.reserve_items(1)
        if len(names) == 2:
            yield outer | {names[0]: key, names[1]: item}
        else:
            yield outer | {names[0]: key if isinstance(subject, dict) else item}


def _collect(name: str, results: Iterable[tuple[Value, Value]]) -> Value:
    """Each result comes with the value of the macro's first variable."""
    if name in ("transformMap", "transformMapEntry"):
        merged: dict[Value, Value] = {}
        for key, result in results:
            entries = {key: result} if name == "transformMap" else result
            if not isinstance(entries, dict):
                raise RuleError("no such overload: transformMapEntry")
            if any(added in merged for added in entries):
                raise RuleError("insert failed: the key already exists")
            limits.spend(2)
            limits.reserve_items(len(entries))
            merged |= entries
        return merged
    items, computed = [], []
    for item, result in results:
        limits.spend(_APPEND_COST)
        items.append(item)
        computed.append(result)
    if name == "sortBy":
        limits.spend(price("sort", [computed]))
        return sort_by(items, computed)
    return computed
