"""Arithmetic, comparison, indexing and `in`."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from vendor_crds.validation.cel.runtime import limits
from vendor_crds.validation.cel.runtime.functions import define, overload
from vendor_crds.validation.cel.runtime.values import (
    NUMBERS,
    Duration,
    FieldList,
    IncomparableError,
    KeyedList,
    Optional,
    RuleError,
    Struct,
    Timestamp,
    Uint,
    Value,
    as_int,
    as_uint,
    compare,
    equal,
    some,
)


def _quotient(left: int, right: int) -> int:
    """Go rounds toward zero, where Python rounds down."""
    if right == 0:
        raise RuleError("division by zero")
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _remainder(left: int, right: int) -> int:
    if right == 0:
        raise RuleError("modulus by zero")
    if (left, right) == (-(2**63), -1):
        raise RuleError("integer overflow")
    return left - right * _quotient(left, right)


def _define_whole(name: str, work: Callable[[int, int], int]) -> None:
    define(name, (int, int), lambda left, right: as_int(work(left, right)))
    define(name, (Uint, Uint), lambda left, right: as_uint(work(left, right)))


for _name, _work in (("_+_", operator.add), ("_-_", operator.sub), ("_*_", operator.mul)):
    _define_whole(_name, _work)
    define(_name, (float, float), _work)
_define_whole("_/_", _quotient)
_define_whole("_%_", _remainder)
define("-_", (int,), lambda number: as_int(-number))
define("-_", (float,), operator.neg)
define("!_", (bool,), operator.not_)
define("_==_", (object, object), equal)
define("_<_", (object, object), lambda left, right: compare(left, right) < 0)
define("_<=_", (object, object), lambda left, right: compare(left, right) <= 0)
define("_>_", (object, object), lambda left, right: compare(left, right) > 0)
define("_>=_", (object, object), lambda left, right: compare(left, right) >= 0)
for _kind in (str, bytes, list, dict):
    define("size", (_kind,), len)


@overload("_!=_", object, object)
def _differ(left: Value, right: Value) -> bool:
    try:
        return not equal(left, right)
    except IncomparableError:
        return True


@overload("_/_", float, float)
def _divide(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


@overload("_+_", str, str)
@overload("_+_", bytes, bytes)
def _concatenate(left: Value, right: Value) -> Value:
    limits.reserve_text(len(left) + len(right))
    return left + right


@overload("_+_", list, list)
def _add_lists(left: list[Value], right: list[Value]) -> list[Value]:
    limits.reserve_items(len(left) + len(right))
    if not isinstance(left, FieldList):
        return [*left, *right]
    if not isinstance(left, KeyedList):
        return FieldList([*left, *map(_converted_again, right)])
    merged = KeyedList(left, left.keys)
    places = {left.identity(item): place for place, item in enumerate(left)}
    for item in right:
        key = left.identity(item)
        if key in places:
            merged[places[key]] = item
            continue
        # A set drops what the right side repeats, and a map list does not.
        if not left.keys:
            places[key] = len(merged)
        merged.append(_converted_again(item))
    return merged


def _converted_again(item: Value) -> Value:
    """The server reads what is added to an object's list by that list's schema, as JSON."""
    is_formatted = isinstance(item, Duration | Timestamp | bytes)
    return RuleError("invalid data, expected string") if is_formatted else item


@overload("@in", object, list)
def contains(wanted: Value, items: list[Value]) -> bool:
    return any(equal(item, wanted) for item in items)


define("@in", (object, dict), lambda key, entries: find(entries, key).has_value)


def find(container: Value, key: Value) -> Optional:
    """A field, a map's value or a list's item."""
    if isinstance(container, Struct):
        # A reserved word, such as `namespace`, may be written without its escape.
        found = container.get(key, container.get(f"__{key}__")) if type(key) is str else None
        return Optional() if found is None else some(found)
    if isinstance(container, dict):
        is_present = type(key) in (str, bool, *NUMBERS) and key in container
        return some(container[key]) if is_present else Optional()
    if isinstance(container, list) and type(key) in NUMBERS and key % 1 == 0:
        return some(container[int(key)]) if 0 <= key < len(container) else Optional()
    raise RuleError(f"no such key: {key}" if type(key) is str else "no such overload")
