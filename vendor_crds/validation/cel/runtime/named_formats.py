"""Kubernetes' `format` library. The number of complaints is the server's, the words are ours."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from vendor_crds.validation import formats
from vendor_crds.validation.cel.runtime.functions import define, overload
from vendor_crds.validation.cel.runtime.values import (
    Optional,
    some,
)

_LABEL = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_NAME = "[A-Za-z0-9](?:[-A-Za-z0-9_.]*[A-Za-z0-9])?"


@dataclass(frozen=True)
class Format:
    name: str


def _complaints(what: str, pattern: str, longest: int, text: str) -> list[str]:
    found = [f"must be no more than {longest} characters"] if len(text.encode()) > longest else []
    return found if re.fullmatch(pattern, text) else [*found, f"must be a valid {what}"]


_label = partial(_complaints, "RFC 1123 label", _LABEL, 63)
_subdomain = partial(_complaints, "RFC 1123 subdomain", rf"{_LABEL}(?:\.{_LABEL})*", 253)
_dns_1035_label = partial(_complaints, "DNS-1035 label", f"(?=[a-z]){_LABEL}", 63)


def _prefix(check: Callable[[str], list[str]], text: str) -> list[str]:
    """The server puts one letter in the place of a final dash and the character before it."""
    return check(f"{text[:-2]}a" if len(text) > 1 and text.endswith("-") else text)


def _qualified_name(text: str) -> list[str]:
    prefix, slash, name = text.rpartition("/")
    if "/" in prefix:
        return ["must have no more than one slash"]
    found = _subdomain(prefix) if slash else []
    found += [] if name else ["name part must be non-empty"]
    return found + _complaints("qualified name", _NAME, 63, name)


def _schema_format(name: str, text: str) -> list[str]:
    check = formats.check_for(name)
    return [] if check and check(text) else [f"invalid {name}"]


_CHECKS: dict[str, Callable[[str], list[str]]] = {
    "dns1123Label": _label,
    "dns1123Subdomain": _subdomain,
    "dns1035Label": _dns_1035_label,
    "dns1123LabelPrefix": partial(_prefix, _label),
    "dns1123SubdomainPrefix": partial(_prefix, _subdomain),
    "dns1035LabelPrefix": partial(_prefix, _dns_1035_label),
    "qualifiedName": _qualified_name,
    "labelValue": partial(_complaints, "label value", f"(?:{_NAME})?", 63),
    **{name: partial(_schema_format, name) for name in ("uri", "uuid", "byte", "date", "datetime")},
}

for _name in _CHECKS:
    define(f"format.{_name}", (), partial(Format, _name))
define("format.named", (str,), lambda name: some(Format(name)) if name in _CHECKS else Optional())


@overload("validate", Format, str)
def _validate(named: Format, text: str) -> Optional:
    complaints = _CHECKS[named.name](text)
    return some(complaints) if complaints else Optional()
