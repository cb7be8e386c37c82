"""What an unquoted YAML scalar means once Kustomize has turned it into JSON."""

from __future__ import annotations

import math
import re

from vendor_crds.kube.values import Json

# First characters of scalars that may be something other than a string.
MAY_BE_TYPED = frozenset([*"0123456789+-.~nNtTfF", ""])

_WORDS: dict[str, Json] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]{1,16}|0[bB][01]{1,64}|0[oO][0-7]{1,22})\Z")
_OCTAL = re.compile(r"[-+]?0[0-7]{1,22}\Z")
_DECIMAL = re.compile(r"[-+]?[0-9]{1,20}\Z")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?\Z")
YAML_1_1_BOOLEANS = {
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "on", "On", "ON"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "off", "Off", "OFF"), False),
}


def resolve_plain(text: str) -> Json:
    """Dates, `12:30`, `=` and `yes` stay strings; `0755` is 493; `1e3` is 1000."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-.":
        return text
    digits = text.replace("_", "")
    if _OCTAL.match(digits):
        return int(digits, 8)
    if _DECIMAL.match(digits):
        return int(digits)
    if _INTEGER.match(digits):
        return int(digits, 0)
    if _FLOAT.match(digits) and math.isfinite(number := float(digits)):
        # JSON has no `1.0`: Go writes it as `1`, and the API server reads an integer.
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text


def resolve_tagged(tag: str, text: str) -> Json:
    typed = tag.removeprefix("tag:yaml.org,2002:") in ("int", "float", "bool", "null")
    return resolve_plain(text) if typed else text


def needs_quotes(text: str) -> bool:
    """Would Kustomize or kubectl take this string for something else?"""
    return text.lower() in YAML_1_1_BOOLEANS or not isinstance(resolve_plain(text), str)
