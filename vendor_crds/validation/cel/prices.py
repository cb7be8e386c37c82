"""What the server charges for one call, apart from its arguments."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from vendor_crds.validation.cel.signatures import Overload
from vendor_crds.validation.cel.type_system import Type

# The server counts in unsigned 64-bit numbers that stop at their largest value.
UNBOUNDED = 2**64 - 1
NEW_LIST, NEW_MAP = 10, 30
_PER_CHARACTER, _PER_PATTERN_CHARACTER = 0.1, 0.25
_LONGEST_FORMAT_PATTERN, _LONGEST_FORMAT_NAME, _TWO_ADDRESSES = 128, 64, 32
_PARSERS = ("ip", "cidr", "isIP", "isCIDR", "quantity", "isQuantity", "semver", "isSemver")
_COMPARISONS = ("_<_", "_<=_", "_>_", "_>=_")


class Size(NamedTuple):
    least: int
    most: int

    def union(self, other: Size) -> Size:
        return Size(min(self.least, other.least), max(self.most, other.most))


UNKNOWN = Size(0, UNBOUNDED)


class Argument(NamedTuple):
    type: Type
    size: Size | None
    # The largest size of an item, if it is a list.
    item_size: int
    # Its value, if it is an integer literal.
    number: int | None

    @property
    def most(self) -> int:
        return (self.size or UNKNOWN).most


class Price(NamedTuple):
    cost: int
    # Of the call's result, where the server can tell.
    size: Size | None = None


def _scaled(size: int, factor: float) -> int:
    return min(math.ceil(min(size, UNBOUNDED) * factor), UNBOUNDED)


def _reading(size: int, times: int = 1) -> int:
    return _scaled(size, times * _PER_CHARACTER)


def _up_to(size: int) -> Size:
    return Size(0, min(size, UNBOUNDED))


def price(name: str, overload: Overload, arguments: Sequence[Argument]) -> Price:
    """A method's receiver is its first argument."""
    if not arguments:
        return Price(1)
    for library in (_operators, _strings, _lists, _kubernetes_types):
        if found := library(name, overload, arguments):
            return found
    return Price(1)


def _operators(name: str, overload: Overload, arguments: Sequence[Argument]) -> Price | None:
    first, last = arguments[0], arguments[-1]
    kind = overload.parameters[-1].name if overload.parameters else ""
    if name in ("_&&_", "_||_"):
        return Price(0)
    if name == "@in" and kind == "list":
        return Price(last.most)
    if name == "_+_" and kind in ("string", "bytes", "list"):
        least = (first.size or UNKNOWN).least + (last.size or UNKNOWN).least
        size = Size(least, min(first.most + last.most, UNBOUNDED))
        return Price(1 if kind == "list" else _reading(size.most), size)
    if name == "_==_" and first.type == last.type:
        if first.type.name in ("ip", "cidr", "quantity", "semver"):
            return Price(1)
        if first.type.name == "format":
            return Price(_reading(_LONGEST_FORMAT_NAME))
        if first.type.name == "url":
            return Price(_reading(last.size.most if last.size else 1))
    if name in ("_==_", "_!=_") or (name in _COMPARISONS and kind in ("string", "bytes")):
        return Price(_reading(min(first.most, last.most)))
    return None


def _strings(name: str, overload: Overload, arguments: Sequence[Argument]) -> Price | None:
    text, last = arguments[0], arguments[-1]
    size = text.size or UNKNOWN
    if name in ("lowerAscii", "upperAscii", "substring", "trim", "url"):
        return Price(_reading(size.most), size)
    if name in ("startsWith", "endsWith"):
        return Price(_reading(last.most))
    if name == "contains":
        return Price(_reading(size.most) * _reading(last.most))
    if name in ("matches", "find", "findAll") and overload.is_method:
        cost = _reading(size.most + 1) * _scaled(arguments[1].most, _PER_PATTERN_CHARACTER)
        return Price(cost, None if name == "matches" else _up_to(size.most))
    if name == "split":
        pieces = size.most if last.number is None else last.number % 2**64
        return Price(_reading(size.most, 2), _up_to(pieces))
    if name == "replace":
        return Price(_reading(size.most, 2), _up_to(_replaced(size.most, *arguments[1:3])))
    if name == "format":
        return Price(_reading(size.most))
    if name == "strings.quote":
        return Price(_reading(size.most), Size(size.least + 2, (size.most * 2 + 2) % 2**64))
    if name == "bytes" and overload.parameters[0].name == "string":
        return Price(_reading(size.most), Size(size.least, size.most * 4 % 2**64))
    if name == "string" and overload.parameters[0].name == "bytes":
        return Price(_reading(size.most), Size(size.least // 4, size.most))
    return None


def _replaced(length: int, old: Argument, new: Argument) -> int:
    shortest = (old.size or UNKNOWN).least
    if shortest == 0:
        return (length + 1) * new.most + length
    return length if new.most <= shortest else math.ceil(length / shortest) * new.most


def _lists(name: str, overload: Overload, arguments: Sequence[Argument]) -> Price | None:
    items, last = arguments[0], arguments[-1]
    if name in ("isSorted", "sum", "min", "max", "indexOf", "lastIndexOf"):
        if not items.type.parameters:
            return Price(_reading(items.most))
        is_text = items.type.parameters[0].name in ("string", "bytes")
        return Price(items.most * (1 + (_reading(items.item_size) if is_text else 0)))
    if name == "join":
        length = items.most * items.item_size if items.type.parameters else 0
        length += last.most * max(items.most - 1, 0) if len(arguments) > 1 else 0
        return Price(_reading(length), _up_to(length))
    if name.startswith("sets."):
        return Price(items.most * last.most * (2 if name == "sets.equivalent" else 1) + 1)
    if name == "slice":
        end = items.most if last.number is None else max(last.number, 0)
        return _new_list((end - max(arguments[1].number or 0, 0)) % 2**64, 1)
    if name == "lists.range":
        return _new_list(UNBOUNDED if last.number is None else max(last.number, 0), 1)
    if name in ("reverse", "flatten"):
        depth = UNBOUNDED if last.number is None else max(last.number, 0)
        return _new_list(items.most, depth if len(arguments) > 1 else 1)
    if name in ("distinct", "sort", "@sortBy"):
        is_text = overload.parameters[-1].parameters[0].name in ("string", "bytes")
        return _new_list(last.most**2, 2 + (_PER_CHARACTER if is_text else 0))
    return None


def _new_list(length: int, factor: float) -> Price:
    return Price(_scaled(length, factor) + 1 + NEW_LIST, _up_to(length))


def _kubernetes_types(name: str, overload: Overload, arguments: Sequence[Argument]) -> Price | None:
    first, last = arguments[0], arguments[-1]
    if name in _PARSERS and not overload.is_method:
        return Price(_reading(first.most))
    if name == "ip.isCanonical":
        return Price(_reading(first.most, 2))
    if name in ("containsIP", "containsCIDR"):
        masking = _reading(_TWO_ADDRESSES // 2) + 1 if name == "containsCIDR" else 0
        parsing = _reading(last.most) if overload.parameters[1].name == "string" else 0
        return Price(_reading(_TWO_ADDRESSES) + masking + parsing)
    if name == "validate":
        return Price(_scaled(_reading(last.most), _LONGEST_FORMAT_PATTERN * _PER_PATTERN_CHARACTER))
    return None
