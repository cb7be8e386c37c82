"""`'%s of %d'.format([...])`, which prints numbers for the locale en-US."""

from __future__ import annotations

import math
import re

from vendor_crds.validation.cel.runtime import limits
from vendor_crds.validation.cel.runtime.functions import call, overload
from vendor_crds.validation.cel.runtime.values import (
    Duration,
    RuleError,
    Timestamp,
    Type,
    Uint,
    Value,
)

_CLAUSE = re.compile(r"%(?:%|(?:\.([0-9]{1,9}))?(.?))", re.DOTALL)
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_NOT_FINITE = {"inf": "∞", "-inf": "-∞", "nan": "NaN"}


@overload("format", str, list)
def _format(template: str, arguments: list[Value]) -> str:
    remaining = list(reversed(arguments))

    def fill(clause: re.Match[str]) -> str:
        if clause[0] == "%%":
            return "%"
        if not remaining:
            raise RuleError(f"index {len(arguments)} out of range")
        text = _clause(clause[2], int(clause[1] or 6), remaining.pop())
        limits.reserve_text(len(text))
        return text

    return _CLAUSE.sub(fill, template)


def _clause(verb: str, precision: int, value: Value) -> str:
    kind = type(value)
    if verb == "s":
        return _plain(value)
    if verb in ("d", "b", "o", "x", "X") and kind in (int, Uint):
        return format(value, verb)
    if verb == "b" and kind is bool:
        return str(int(value))
    if verb in ("x", "X") and kind in (str, bytes):
        digits: str = call("bytes", [value]).hex()
        return digits.upper() if verb == "X" else digits
    if verb in ("f", "e") and (kind is float or value in ("NaN", "Infinity", "-Infinity")):
        return _double(verb, precision, float(value))
    raise RuleError(f"error during formatting: %{verb} does not take this value")


def _double(verb: str, precision: int, number: float) -> str:
    limits.reserve_text(precision)
    if not math.isfinite(number):
        return _NOT_FINITE[repr(number)]
    if verb == "f":
        return f"{number + 0.0:,.{precision}f}"
    # The server takes the precision of `%e` for a width.
    digits, _, exponent = f"{number + 0.0:e}".partition("e")
    raised = exponent.lstrip("+").translate(_RAISED)
    return f"{digits}\u00d710{raised}".rjust(precision)


def _plain(value: Value) -> str:
    if value is None:
        return "null"
    if isinstance(value, Type):
        return value.name
    if isinstance(value, list | dict):
        limits.reserve_items(len(value))
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, dict):
        entries = sorted((_literal(key), _literal(child)) for key, child in value.items())
        return "{" + ", ".join(f"{key}:{child}" for key, child in entries) + "}"
    return str(call("string", [value]))


def _literal(value: Value) -> str:
    """Inside a list or a map, a value is written as in a rule."""
    text = _plain(value)
    limits.reserve_text(len(text))
    if isinstance(value, float):
        return f"{value:.6f}" if math.isfinite(value) else f'"{text}"'
    prefixes: dict[type, str] = {str: "", bytes: "b"}
    if type(value) in prefixes:
        return f"{prefixes[type(value)]}{_go_quoted(text)}"
    if isinstance(value, Duration | Timestamp):
        return f'{type(value).__name__.lower()}("{text}")'
    return text


def _go_quoted(text: str) -> str:
    quoted: str = call("strings.quote", [text])
    if quoted.isprintable():
        return quoted
    limits.reserve_items(len(quoted))
    return "".join(map(_go_escaped, quoted))


def _go_escaped(character: str) -> str:
    code = ord(character)
    if character.isprintable():
        return character
    if code < 0x80:
        return f"\\x{code:02x}"
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
