"""What the API server charges for a call as it runs, by the sizes of its arguments."""

from __future__ import annotations

import math

from vendor_crds.validation.cel.runtime import limits
from vendor_crds.validation.cel.runtime.values import (
    Value,
)

_READ_FIRST = {
    "url",
    "lowerAscii",
    "upperAscii",
    "substring",
    "trim",
    "cidr",
    "ip",
    "isIP",
    "isCIDR",
    "quantity",
    "isQuantity",
    "semver",
    "isSemver",
    "format",
    "strings.quote",
    "startsWith",
    "endsWith",
}
_COMPARISONS = {"_==_", "_!=_", "_<_", "_<=_", "_>_", "_>=_"}
_WALKS = {"isSorted", "sum", "min", "max", "indexOf", "lastIndexOf"}
_NEW_LIST = 11


def _size(value: Value) -> int:
    return len(value) if isinstance(value, str | bytes | list | dict) else 1


def _reading(size: int) -> int:
    return math.ceil(size * 0.1)


def _walking(value: Value) -> int:
    if isinstance(value, str | bytes):
        return len(value) // 10
    if not isinstance(value, list | dict):
        return 1
    limits.reserve_items(len(value))
    return sum(map(_walking, [*value, *value.values()] if isinstance(value, dict) else value))


def price(name: str, arguments: list[Value]) -> int:
    if not arguments:
        return 1
    first, last = _size(arguments[0]), _size(arguments[-1])
    cost = 1
    if name in _COMPARISONS:
        cost = _reading(min(first, last))
    elif name == "_+_" and isinstance(arguments[0], str | bytes):
        cost = _reading(first + last)
    elif name == "@in" and isinstance(arguments[1], list):
        cost = last
    elif name in _READ_FIRST:
        cost = _reading(first)
    elif name in ("replace", "split", "ip.isCanonical"):
        cost = _reading(2 * first)
    elif name in ("matches", "find", "findAll"):
        cost = _reading(first + 1) * math.ceil(_size(arguments[:2][-1]) / 4)
    elif name == "validate":
        # The price depends on the format; this is the lowest.
        cost = _reading(last + 1) * 8
    elif name == "contains":
        cost = _reading(first) * _reading(last)
    elif name in _WALKS:
        cost = _walking(arguments[0])
    elif name.startswith("sets."):
        cost = 1 + first * last * (2 if name == "sets.equivalent" else 1)
    elif name in ("distinct", "sort"):
        cost = _NEW_LIST + 2 * first * first
    elif name in ("reverse", "flatten"):
        cost = _NEW_LIST + first
    return cost
