"""CEL's values, and how they compare. Python's own types stand for those that behave alike."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from vendor_crds.validation.cel.runtime import limits

Value: TypeAlias = Any


class RuleError(Exception):
    """An error that the API server meets too. It fails the rule, unless `&&` or `||` hide it."""


class IncomparableError(RuleError):
    """`==` errs, and yet `!=` holds."""


class Uint(int):
    pass


class EmptySum(int):
    """The sum of no items: a zero that takes the type of whatever it meets."""


@dataclass(frozen=True, order=True)
class Duration:
    nanos: int


@dataclass(frozen=True, order=True)
class Timestamp:
    nanos: int
    # Seconds east of UTC. Only `string()` shows it.
    offset: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Optional:
    has_value: bool = False
    value: Value = None


@dataclass(frozen=True)
class Type:
    name: str


class FieldMap(dict[str, Value]):
    """A map that comes from the object, and not from the rule."""


class FieldList(list[Value]):
    """A list that comes from the object, and not from the rule."""


class Struct(FieldMap):
    """An object with `properties`, by their escaped names. A null field counts as absent."""


class KeyedList(FieldList):
    """A list of type map or, with no keys, of type set. Its order does not count."""

    def __init__(self, items: Iterable[Value], keys: list[str]) -> None:
        super().__init__(items)
        self.keys = keys

    def identity(self, item: Value) -> object:
        if self.keys and isinstance(item, dict):
            return tuple(_hashable(item.get(key)) for key in self.keys)
        if isinstance(item, dict | list | bytes):
            raise RuleError("a set of objects, lists or bytes cannot be compared or added")
        # The server looks a converted item up among the unconverted ones, and never finds it.
        is_whole = isinstance(item, float) and item.is_integer()
        return object() if is_whole or isinstance(item, Duration | Timestamp) else _hashable(item)


NUMBERS = (int, Uint, float, EmptySum)
_ORDERED = (*NUMBERS, bool, str, bytes, Duration, Timestamp)
_KINDS: dict[type, type] = {FieldMap: dict, Struct: dict, FieldList: list, KeyedList: list}


def kind_of(value: Value) -> type:
    return _KINDS.get(type(value), type(value))


def _hashable(value: Value) -> object:
    if isinstance(value, dict | list):
        raise RuleError("a list's key must be a scalar")
    return type(value), value


def some(value: Value) -> Optional:
    return Optional(True, value)


def as_bool(value: Value) -> bool:
    if not isinstance(value, bool):
        raise RuleError("no such overload: a bool is needed")
    return value


def as_int(number: int) -> int:
    if not -(2**63) <= number < 2**63:
        raise RuleError("integer overflow")
    return number


def as_uint(number: int) -> Uint:
    if not 0 <= number < 2**64:
        raise RuleError("unsigned integer overflow")
    return Uint(number)


def equal(left: Value, right: Value) -> bool:
    """The left side decides whether the order of a list counts."""
    kind = kind_of(left)
    if kind is not kind_of(right):
        return kind in NUMBERS and type(right) in NUMBERS and _same_number(left, right)
    if kind is Optional:
        return left.has_value == right.has_value and equal(left.value, right.value)
    if kind is not list and kind is not dict:
        return bool(left == right)
    if len(left) != len(right):
        return False
    limits.reserve_items(len(left))
    if kind is dict:
        return all(key in right and equal(child, right[key]) for key, child in left.items())
    if isinstance(left, KeyedList):
        known = {left.identity(item): item for item in left}
        return all(
            (key := left.identity(item)) in known and equal(known[key], item) for item in right
        )
    return all(map(equal, left, right))


def _same_number(left: float, right: float) -> bool:
    return float(left) == float(right) if float in (type(left), type(right)) else left == right


def compare(left: Value, right: Value) -> int:
    kinds = type(left), type(right)
    if kinds[0] in NUMBERS and kinds[1] in NUMBERS:
        if float in kinds:
            left, right = float(left), float(right)
        if left != left or right != right:
            raise RuleError("NaN values cannot be ordered")
    elif kinds[0] is not kinds[1] or kinds[0] not in _ORDERED:
        raise RuleError("no such overload")
    return int(left > right) - int(left < right)
