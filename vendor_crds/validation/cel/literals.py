"""Literals that have the right types, and that the server refuses all the same."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date

from vendor_crds.kube import patterns
from vendor_crds.validation import formats
from vendor_crds.validation.cel.checker import Typed

_TIMESTAMP = re.compile(
    r"(\d{4}-\d\d-\d\d)T([01]?\d|2[0-3]):[0-5]\d:[0-5]\d([.,]\d+)?"
    r"(Z|[-+]([01]\d|2[0-4]):([0-5]\d|60))",
    re.ASCII,
)
_DOUBLE = re.compile(
    r"(?i)[-+]?((\d++\.?\d*|\.\d+)(e[-+]?\d+)?|0x[\da-f._]+p[-+]?\d+|inf|infinity)|nan", re.ASCII
)
_CLAUSE = re.compile(r"%%|%(?:\.\d+)?(.?)", re.DOTALL)
_WHOLE = ("int", "uint")
_PRINTABLE = ("list", "map", "bool", "string", "bytes", "double", "timestamp", "duration")
# The types that each clause of `format` takes.
_CLAUSES = {
    "s": (*_WHOLE, *_PRINTABLE, "null_type", "type"),
    "d": _WHOLE,
    "o": _WHOLE,
    "b": (*_WHOLE, "bool"),
    **dict.fromkeys("fe", ("double", "string")),
    **dict.fromkeys("xX", (*_WHOLE, "string", "bytes")),
}


def _is_timestamp(text: str) -> bool:
    match = _TIMESTAMP.fullmatch(text)
    try:
        return bool(match and date.fromisoformat(match[1]))
    except ValueError:
        return False


_CONVERSIONS: dict[str, Callable[[str], object]] = {
    "duration": lambda text: formats.go_duration(text) is not None,
    "timestamp": _is_timestamp,
    "int": lambda text: re.fullmatch("[-+]?[0-9]{1,99}", text) and -(2**63) <= int(text) < 2**63,
    "uint": lambda text: re.fullmatch("[0-9]{1,99}", text) and int(text) < 2**64,
    "double": _DOUBLE.fullmatch,
    "bool": re.compile("[01tTfF]|true|True|TRUE|false|False|FALSE").fullmatch,
}


def problems(typed: Typed, may_mix: bool = False) -> Iterator[str]:
    """Only the arguments of `format` may mix types."""
    kind, name, children = typed.node.kind, typed.node.name, typed.children
    if kind in ("list", "map") and not may_mix:
        for column in (children,) if kind == "list" else (children[::2], children[1::2]):
            types = list(dict.fromkeys(str(child.type) for child in column))
            if len(types) > 1:
                yield f"a {kind} literal mixes {types[0]} and {types[1]}"
    elif kind in ("call", "method"):
        may_mix = may_mix or name == "format"
        yield from _about_call(kind, name, children)
    for child in children:
        yield from problems(child, may_mix)


def _about_call(kind: str, name: str, arguments: Sequence[Typed]) -> Iterator[str]:
    texts = [part.node.value if isinstance(part.node.value, str) else None for part in arguments]
    if name in ("matches", "find", "findAll"):
        # In `matches(text, pattern)`, the server takes both arguments for patterns.
        for pattern in texts if kind == "call" else texts[1:2]:
            if pattern is not None and not patterns.compiled(pattern):
                yield f"RE2 refuses `{pattern}`"
    elif name in (*_CONVERSIONS, "string", "bytes"):
        yield from _about_conversion(name, arguments[0])
    elif name == "format" and texts[0] is not None and arguments[1].node.kind == "list":
        yield from _about_format(texts[0], arguments[1].children)


def _about_conversion(name: str, argument: Typed) -> Iterator[str]:
    """The server converts a constant while it compiles."""
    while argument.node.name == "dyn":
        argument = argument.children[0]
    value = argument.node.value
    if argument.node.kind in ("list", "map"):
        if all(part.node.kind in ("literal", "list", "map") for part in argument.walk()):
            yield f"a {argument.node.kind} cannot be converted to {name}"
    elif not _converts(value, name):
        yield f"`{value if isinstance(value, str) else repr(value)}` is no valid {name}"


def _converts(value: str | bytes | float | None, name: str) -> bool:
    if isinstance(value, str):
        return name not in _CONVERSIONS or bool(_CONVERSIONS[name](value))
    if isinstance(value, bytes):
        return name == "bytes" or (
            name == "string" and value.decode(errors="ignore").encode() == value
        )
    if value is None or name not in _WHOLE:
        return True
    return 0 <= value < 2**64 if name == "uint" else -(2**63) <= value < 2**63


def _about_format(text: str, values: Sequence[Typed]) -> Iterator[str]:
    clauses = [match[1] for match in _CLAUSE.finditer(text) if match[0] != "%%"]
    if len(clauses) != len(values):
        yield f"the clauses of `{text}` and the values to format differ in number"
    for clause, value in zip(clauses, values, strict=False):
        if clause not in _CLAUSES or value.type.name not in (*_CLAUSES[clause], "dyn"):
            yield f"`%{clause}` cannot format a value of type {value.type}"
