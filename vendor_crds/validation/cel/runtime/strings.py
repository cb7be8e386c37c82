"""CEL's string functions, and version 2 of its string extensions."""

from __future__ import annotations

import string

from vendor_crds.validation.cel.runtime import limits
from vendor_crds.validation.cel.runtime.functions import define, overload
from vendor_crds.validation.cel.runtime.values import (
    RuleError,
    Value,
)

# Python's `strip()` also takes four control characters, which Go's leaves.
_SPACES = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_UPPER = str.maketrans(string.ascii_lowercase, string.ascii_uppercase)
_QUOTED = str.maketrans(
    {raw: f"\\{letter}" for raw, letter in zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True)}
)

define("contains", (str, str), lambda text, part: part in text)
define("startsWith", (str, str), str.startswith)
define("endsWith", (str, str), str.endswith)
define("lowerAscii", (str,), lambda text: text.translate(_LOWER))
define("upperAscii", (str,), lambda text: text.translate(_UPPER))
define("trim", (str,), lambda text: text.strip(_SPACES))
define("strings.quote", (str,), lambda text: f'"{text.translate(_QUOTED)}"')
define("lastIndexOf", (str, str), str.rfind)


def _check_index(index: int, most: int) -> None:
    if not 0 <= index <= most:
        raise RuleError(f"index out of range: {index}")


@overload("charAt", str, int)
def _char_at(text: str, index: int) -> str:
    _check_index(index, len(text))
    return text[index : index + 1]


@overload("indexOf", str, str)
@overload("indexOf", str, str, int)
def _index_of(text: str, part: str, start: int = 0) -> int:
    if not part:
        return start
    _check_index(start, 2**63)
    return text.find(part, start)


@overload("lastIndexOf", str, str, int)
def _last_index_of(text: str, part: str, start: int) -> int:
    if not part:
        return start
    _check_index(start, 2**63)
    return text.rfind(part, 0, start + len(part)) if start < len(text) else -1


@overload("substring", str, int)
@overload("substring", str, int, int)
def _substring(text: str, start: int, end: int | None = None) -> str:
    end = len(text) if end is None else end
    _check_index(end, len(text))
    _check_index(start, end)
    return text[start:end]


@overload("replace", str, str, str)
@overload("replace", str, str, str, int)
def _replace(text: str, old: str, new: str, most: int = -1) -> str:
    count = text.count(old) if most < 0 else min(most, text.count(old))
    limits.reserve_text(len(text) + count * (len(new) - len(old)))
    return text.replace(old, new, count)


@overload("split", str, str)
@overload("split", str, str, int)
def _split(text: str, separator: str, most: int = -1) -> list[str]:
    pieces = text.count(separator) + 1 if separator else len(text)
    pieces = pieces if most < 0 else min(most, pieces)
    limits.reserve_items(pieces)
    if pieces == 0:
        return []
    if separator:
        return text.split(separator, pieces - 1)
    return [*text[: pieces - 1], text[pieces - 1 :]]


@overload("join", list)
@overload("join", list, str)
def _join(items: list[Value], separator: str = "") -> str:
    limits.reserve_items(len(items))
    if not all(isinstance(item, str) for item in items):
        raise RuleError("join: the list holds something other than strings")
    length = sum(map(len, items)) + len(separator) * max(len(items) - 1, 0)
    limits.spend(length // 5)
    limits.reserve_text(length)
    return separator.join(items)
