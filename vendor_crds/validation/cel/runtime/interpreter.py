"""Evaluating a rule's syntax tree, as the API server's cel-go does.

The interpreter is our own because the libraries for Python are built on cel-cpp. That has other
conversions and string functions, fixes what `==` and `+` do with lists, and cannot be stopped.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from vendor_crds.limits import judging

# Importing a library adds its functions to the table.
from vendor_crds.validation.cel.runtime import (  # noqa: F401
    conversions,
    interpolation,
    limits,
    macros,
    named_formats,
    network,
    operators,
    optionals,
    quantities,
    regex,
    semver,
    strings,
    times,
    urls,
)
from vendor_crds.validation.cel.runtime.functions import OVERLOADS, call
from vendor_crds.validation.cel.runtime.macros import Scope
from vendor_crds.validation.cel.runtime.prices import price
from vendor_crds.validation.cel.runtime.values import (
    Optional,
    RuleError,
    Type,
    Uint,
    Value,
    as_bool,
)
from vendor_crds.validation.cel.syntax import CompileError, Node, qualified_name

_TYPES = {name: Type(name) for name in conversions.TYPE_NAMES.values()}
_TYPES |= {"net.IP": Type("Ip"), "net.CIDR": Type("Cidr")}


def evaluate(node: Node, scope: Scope) -> Value:
    judging.spend(4)
    value = _BY_KIND[node.kind](node, scope)
    # A field that could not be converted is an error only once a rule reads it.
    if isinstance(value, RuleError):
        raise RuleError(*value.args)
    return value


def _literal(node: Node, _: Scope) -> Value:
    return Uint(node.value or 0) if node.name == "uint" else node.value


def _name(node: Node, scope: Scope) -> Value:
    if node.name in scope:
        limits.spend(1)
        return scope[node.name]
    if node.name in _TYPES:
        return _TYPES[node.name]
    raise CompileError(f"undeclared reference to `{node.name}`")


def _select(node: Node, scope: Scope) -> Value:
    if node.name[0].isupper() and (name := qualified_name(node)) in _TYPES:
        return _TYPES[name]
    return _member(evaluate(node.children[0], scope), node.name)


def _member(container: Value, key: Value) -> Value:
    limits.spend(1)
    if isinstance(container, Optional):
        return _optional_member(container, key)
    found = operators.find(container, key)
    if not found.has_value:
        problem = "index out of bounds" if isinstance(container, list) else "no such key"
        raise RuleError(f"{problem}: {str(key)[:80]}")
    return found.value


def _optional_member(container: Value, key: Value) -> Optional:
    if isinstance(container, Optional):
        container = container.value
    return operators.find(container, key) if isinstance(container, dict | list) else Optional()


def _call(node: Node, scope: Scope) -> Value:
    name, operands = node.name, node.children
    if name in ("_&&_", "_||_"):
        pairs = ((operand, scope) for operand in operands)
        return macros.short_circuit(evaluate, pairs, name == "_||_")
    if name == "_?_:_":
        return evaluate(operands[1 if as_bool(evaluate(operands[0], scope)) else 2], scope)
    if name == "has" and len(operands) == 1 and operands[0].kind == "select":
        container = evaluate(operands[0].children[0], scope)
        return _optional_member(container, operands[0].name).has_value
    if name == "_[_]":
        return _member(evaluate(operands[0], scope), evaluate(operands[1], scope))
    if name in ("_?._", "_[?_]"):
        return _optional_member(evaluate(operands[0], scope), evaluate(operands[1], scope))
    return _apply(name, operands, scope)


def _method(node: Node, scope: Scope) -> Value:
    receiver, *arguments = node.children
    if receiver.kind == "name" and (name := f"{receiver.name}.{node.name}") in OVERLOADS:
        return _apply(name, arguments, scope)
    if len(arguments) in macros.MACROS.get(node.name, ()):
        limits.spend(1)
        return macros.run(evaluate, node, scope)
    if node.name in ("or", "orValue") and len(arguments) == 1:
        optional = evaluate(receiver, scope)
        if not call("hasValue", [optional]):
            return evaluate(arguments[0], scope)
        return optional if node.name == "or" else optional.value
    return _apply(node.name, node.children, scope)


def _apply(name: str, operands: Sequence[Node], scope: Scope) -> Value:
    if name not in OVERLOADS:
        raise CompileError(f"undeclared reference to `{name}`")
    arguments = [evaluate(operand, scope) for operand in operands]
    limits.spend(price(name, arguments))
    result = call(name, arguments)
    if name in ("lowerAscii", "upperAscii", "substring", "trim", "strings.quote"):
        limits.reserve_text(len(result))
    return result


def _entry(node: Node, scope: Scope) -> list[Value]:
    """The value of an item, or nothing for an empty optional that is marked `?`."""
    if node.kind != "optional":
        return [evaluate(node, scope)]
    return list(call("unwrapOpt", [[evaluate(node.children[0], scope)]]))


def _build(node: Node, cost: int) -> None:
    limits.reserve_items(len(node.children))
    # The server builds a constant once, when it compiles the rule.
    if any(child.kind != "literal" for child in node.children):
        limits.spend(cost)


def _list(node: Node, scope: Scope) -> Value:
    _build(node, 10)
    return [item for child in node.children for item in _entry(child, scope)]


def _map(node: Node, scope: Scope) -> Value:
    _build(node, 30)
    entries = {}
    for key_node, value_node in zip(node.children[::2], node.children[1::2], strict=True):
        key = evaluate(key_node, scope)
        if isinstance(key, list | dict | Optional):
            raise RuleError("unsupported key type")
        for value in _entry(value_node, scope):
            entries[key] = value
    return entries


_BY_KIND: dict[str, Callable[[Node, Scope], Value]] = {
    "literal": _literal,
    "name": _name,
    "select": _select,
    "call": _call,
    "method": _method,
    "list": _list,
    "map": _map,
}
