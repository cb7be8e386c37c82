"""The table of functions, which each library adds its overloads to."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from vendor_crds.validation.cel.runtime.values import (
    Duration,
    EmptySum,
    RuleError,
    Uint,
    Value,
    kind_of,
)

Work = TypeVar("Work", bound=Callable[..., Value])
# A parameter of `object` takes any value. A method's receiver is its first parameter.
OVERLOADS: dict[str, dict[tuple[type, ...], Callable[..., Value]]] = {}


def define(name: str, parameters: tuple[type, ...], work: Callable[..., Value]) -> None:
    OVERLOADS.setdefault(name, {})[parameters] = work


def overload(name: str, *parameters: type) -> Callable[[Work], Work]:
    def register(work: Work) -> Work:
        define(name, parameters, work)
        return work

    return register


def succeeds(parse: Callable[..., Value]) -> Callable[..., bool]:
    """Makes `isIP` from `ip`, and the like."""

    def test(*arguments: Value) -> bool:
        try:
            parse(*arguments)
        except RuleError:
            return False
        return True

    return test


def call(name: str, arguments: list[Value]) -> Value:
    overloads, kinds = OVERLOADS[name], tuple(map(kind_of, arguments))
    if EmptySum in kinds:
        zero = next((kind for kind in kinds if kind in (float, Uint, Duration)), int)(0)
        return call(name, [zero if type(given) is EmptySum else given for given in arguments])
    if exact := overloads.get(kinds):
        return exact(*arguments)
    for parameters, work in overloads.items():
        if len(parameters) == len(kinds) and all(
            wanted in (object, given) for wanted, given in zip(parameters, kinds, strict=True)
        ):
            return work(*arguments)
    raise RuleError(f"no such overload: {name.strip('_@')}")
