"""Conversions between types, which parse as strictly as Go does."""

from __future__ import annotations

import math
import re
from decimal import Decimal

from vendor_crds.validation.cel.runtime import limits
from vendor_crds.validation.cel.runtime.functions import define, overload
from vendor_crds.validation.cel.runtime.values import (
    Duration,
    Optional,
    RuleError,
    Timestamp,
    Type,
    Uint,
    Value,
    as_int,
    as_uint,
    kind_of,
)

TYPE_NAMES: dict[type, str] = {
    bool: "bool",
    int: "int",
    Uint: "uint",
    float: "double",
    str: "string",
    bytes: "bytes",
    list: "list",
    dict: "map",
    type(None): "null_type",
    Type: "type",
    Optional: "optional_type",
    Duration: "google.protobuf.Duration",
    Timestamp: "google.protobuf.Timestamp",
}
_DECIMAL = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)
_HEXADECIMAL = re.compile(r"(?ai)[-+]?0x([\da-f]+(\.[\da-f]*)?|\.[\da-f]+)p[-+]?\d+")

for _kind in (bool, int, Uint, float, str, bytes, Duration, Timestamp):
    define(TYPE_NAMES[_kind].rpartition(".")[2].lower(), (_kind,), lambda value: value)
define("dyn", (object,), lambda value: value)
define("int", (Uint,), lambda number: as_int(int(number)))
define("uint", (int,), as_uint)
define("double", (int,), float)
define("double", (Uint,), float)
define("string", (int,), str)
define("string", (Uint,), str)
define("string", (bool,), lambda flag: "true" if flag else "false")


@overload("type", object)
def _type(value: Value) -> Type:
    return Type(TYPE_NAMES.get(kind_of(value), type(value).__name__))


def _whole_number(text: str, sign: str, name: str) -> int:
    parts = re.fullmatch(rf"({sign})([0-9]+)", text)
    if not parts or len(digits := parts[2].lstrip("0")) > 20:
        raise RuleError(f"type conversion error from 'string' to '{name}'")
    return int(f"{parts[1]}0{digits}")


define("int", (str,), lambda text: as_int(_whole_number(text, "[-+]?", "int")))
define("uint", (str,), lambda text: as_uint(_whole_number(text, "", "uint")))


@overload("int", float)
def _truncate(number: float) -> int:
    if not -(2**63) < number < 2**63:
        raise RuleError("integer overflow")
    return int(number)


@overload("uint", float)
def _truncate_unsigned(number: float) -> Uint:
    if not 0 <= number < 2**64:
        raise RuleError("unsigned integer overflow")
    return Uint(number)


@overload("double", str)
def _parse_double(text: str) -> float:
    if re.fullmatch("(?ai)[-+]?inf(inity)?|nan", text):
        return float(text)
    # Go allows an underscore between two digits.
    digits = re.sub(r"(?<=[0-9])_(?=[0-9])", "", text)
    if _DECIMAL.fullmatch(digits) and math.isfinite(float(digits)):
        return float(digits)
    if _HEXADECIMAL.fullmatch(digits):
        try:
            return float.fromhex(digits)
        except OverflowError as error:
            raise RuleError("double overflow") from error
    raise RuleError("type conversion error from 'string' to 'double'")


@overload("bool", str)
def _parse_bool(text: str) -> bool:
    if text not in (
        "1",
        "t",
        "T",
        "true",
        "True",
        "TRUE",
        "0",
        "f",
        "F",
        "false",
        "False",
        "FALSE",
    ):
        raise RuleError("type conversion error from 'string' to 'bool'")
    return text[0] in "1tT"


@overload("bytes", str)
def _encode(text: str) -> bytes:
    limits.reserve_text(len(text))
    return text.encode(errors="replace")


@overload("string", bytes)
def _decode(data: bytes) -> str:
    limits.reserve_text(len(data))
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise RuleError("invalid UTF-8 in bytes, cannot convert to string") from error


@overload("string", float)
def _show_double(number: float) -> str:
    """Go's `%g`: the fewest digits that read back, with an exponent from a million up."""
    if not math.isfinite(number):
        return {"inf": "+Inf", "-inf": "-Inf", "nan": "NaN"}[repr(number)]
    shortest = Decimal(repr(number)).normalize()
    exponent = shortest.adjusted()
    if -4 <= exponent < 6:
        return f"{shortest:f}"
    return f"{shortest.scaleb(-exponent):f}e{exponent:+03}"
