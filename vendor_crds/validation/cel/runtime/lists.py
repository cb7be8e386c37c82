"""Kubernetes' list library, and CEL's list and set extensions."""

from __future__ import annotations

from functools import cmp_to_key, reduce
from itertools import pairwise

from vendor_crds.validation.cel.runtime import limits
from vendor_crds.validation.cel.runtime.functions import call, define, overload
from vendor_crds.validation.cel.runtime.operators import contains
from vendor_crds.validation.cel.runtime.values import (
    EmptySum,
    RuleError,
    Value,
    compare,
    equal,
)

_ORDER = cmp_to_key(compare)

define("isSorted", (list,), lambda items: all(compare(*pair) <= 0 for pair in pairwise(items)))
define("min", (list,), lambda items: min(_filled(items, "min"), key=_ORDER))
define("max", (list,), lambda items: max(_filled(items, "max"), key=_ORDER))
define("indexOf", (list, object), lambda items, wanted: min(_places(items, wanted), default=-1))
define("lastIndexOf", (list, object), lambda items, wanted: max(_places(items, wanted), default=-1))
define("reverse", (list,), lambda items: items[::-1])
define("sort", (list,), lambda items: sort_by(items, items))


def _filled(items: list[Value], name: str) -> list[Value]:
    if not items:
        raise RuleError(f"{name} called on empty list")
    return items


def _places(items: list[Value], wanted: Value) -> list[int]:
    return [place for place, item in enumerate(items) if equal(item, wanted)]


@overload("sum", list)
def _sum(items: list[Value]) -> Value:
    if not items:
        return EmptySum()
    return reduce(lambda total, item: call("_+_", [total, item]), items)


def sort_by(items: list[Value], keys: list[Value]) -> list[Value]:
    if len(set(map(type, keys))) > 1:
        raise RuleError("list elements must have the same type")
    return [items[place] for place in sorted(range(len(items)), key=lambda at: _ORDER(keys[at]))]


@overload("slice", list, int, int)
def _slice(items: list[Value], start: int, end: int) -> list[Value]:
    if not 0 <= start <= end <= len(items):
        raise RuleError(f"cannot slice({start}, {end}) a list of length {len(items)}")
    limits.spend(end - start)
    return items[start:end]


@overload("flatten", list)
@overload("flatten", list, int)
def _flatten(items: list[Value], depth: int = 1) -> list[Value]:
    if depth < 0:
        raise RuleError("level must be non-negative")
    limits.reserve_items(len(items))
    flat = []
    for item in items:
        flat += _flatten(item, depth - 1) if depth and isinstance(item, list) else [item]
    return flat


@overload("distinct", list)
def _distinct(items: list[Value]) -> list[Value]:
    kept: list[Value] = []
    for item in items:
        if not contains(item, kept):
            kept.append(item)
    return kept


@overload("lists.range", int)
def _range(count: int) -> list[int]:
    limits.spend(max(count, 0))
    return list(range(count))


@overload("sets.contains", list, list)
def _contains_all(items: list[Value], wanted: list[Value]) -> bool:
    return all(contains(item, items) for item in wanted)


@overload("sets.equivalent", list, list)
def _equivalent(left: list[Value], right: list[Value]) -> bool:
    return _contains_all(left, right) and _contains_all(right, left)


@overload("sets.intersects", list, list)
def _intersects(left: list[Value], right: list[Value]) -> bool:
    return any(contains(item, right) for item in left)
