"""The string formats that the API server checks. It ignores every other one."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal

Check = Callable[[str], object]

_GO_DURATION = re.compile(
    r"[-+]?(?:0|(?:(?:\d+(?:\.\d*)?|\.\d+)(?:ns|us|µs|μs|ms|s|m|h))+)\Z", re.ASCII
)
_NANOS = {"ns": 1, "us": 10**3, "µs": 10**3, "μs": 10**3, "ms": 10**6, "s": 10**9}
_NANOS |= {"m": 60 * 10**9, "h": 3600 * 10**9}
_DAY = 24 * _NANOS["h"]
_SHORT_UNITS = {**_NANOS, "hr": _NANOS["h"], "d": _DAY, "w": 7 * _DAY, "wk": 7 * _DAY}
_LONG_UNITS = {"nano": 1, "micro": 10**3, "milli": 10**6, "sec": 10**9, "min": _NANOS["m"]}
_LONG_UNITS |= {"hour": _NANOS["h"], "day": _DAY, "week": 7 * _DAY}
_HOST_LETTER = r"[^\x00-\x23\x25-\x2a\x2c-\x2f\x3a\x3b\x3f\x40\x5b-\x5d\x5f\x7b\x7d\x7f]"
_ATOM = r"[^\s\x00-\x1f()<>\[\]:;@\\,.\"]+"
_MAILBOX = rf'(?:{_ATOM}(?:\.{_ATOM})*|"[^"]+")@(?:{_ATOM}(?:\.{_ATOM})*|\[[\d.:a-fA-F]+\])'
_BYTE = r"\s*(?:0|[1-9]\d?|1\d\d|2[0-4]\d|25[0-5])\s*"


def _whole(pattern: str) -> Check:
    return lambda text: re.fullmatch(pattern, text, re.ASCII)


def go_duration(text: str) -> int | None:
    """The nanoseconds in Go's `1h30m`."""
    if not _GO_DURATION.match(text):
        return None
    parts = re.findall(r"([\d.]+)([^\d.]+)", text)
    if any(Decimal(number) > 2**63 for number, _ in parts):
        return None
    nanos = sum(int(Decimal(number) * _NANOS[unit]) for number, unit in parts)
    nanos = -nanos if text[0] == "-" else nanos
    return nanos if -(2**63) <= nanos < 2**63 else None


def duration_nanos(text: str) -> int | None:
    """Go's `1h30m`, or else anything with a number and a unit in it, such as `3 days`."""
    if (exact := go_duration(text)) is not None:
        return exact
    parts = re.findall(r"(?<!\d)(\d++)\s*+([a-zµ]+)", text.lower(), re.ASCII)
    if any(Decimal(number) >= 2**63 for number, _ in parts):
        return None
    amounts = [
        int(Decimal(number)) * nanos
        for number, unit in parts
        for name, nanos in (*_SHORT_UNITS.items(), *_LONG_UNITS.items())
        if unit == name or (name in _LONG_UNITS and unit.startswith(name))
    ]
    # The server lets the sum wrap around.
    return (sum(amounts) + 2**63) % 2**64 - 2**63 if amounts else None


def ip_version(text: str) -> int | None:
    try:
        return None if "%" in text else ipaddress.ip_address(text).version
    except ValueError:
        return None


def _lenient_ip(text: str) -> int | None:
    """The server still reads `010.0.0.1` as Go once did."""
    return ip_version(re.sub(r"(?<![0-9a-fA-F])0+(?=[0-9])", "", text))


def is_cidr(text: str, version_of: Callable[[str], int | None] = _lenient_ip) -> bool:
    address, _, bits = text.partition("/")
    version = version_of(address)
    is_number = re.fullmatch("[0-9]{1,9}", bits) is not None
    return version is not None and is_number and int(bits) <= (32 if version == 4 else 128)


def _is_date(text: str) -> bool:
    try:
        year, month, day = map(int, re.findall(r"\A([0-9]{4})-([0-9]{2})-([0-9]{2})\Z", text)[0])
        return bool(date(year or 2000, month, day))
    except (IndexError, ValueError):
        return False


def _is_date_time(text: str) -> bool:
    day, time, *_ = *text.lower().split("t"), ""
    clock = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?(z|[+-]\d\d:\d\d)"
    return _is_date(day) and re.fullmatch(clock, time, re.ASCII) is not None


def is_uri(text: str) -> bool:
    """An absolute address or an absolute path, as Go's `ParseRequestURI` has it."""
    from vendor_crds.validation import go_url

    return go_url.parse_request(text) is not None


def _is_hostname(text: str) -> bool:
    if len(text.encode()) > 255 or any(len(label.encode()) > 63 for label in text.split(".")):
        return False
    *labels, last = text.split(".")
    if not labels:
        return re.fullmatch(rf"{_HOST_LETTER}-?{_HOST_LETTER}*", last) is not None
    label = re.compile(rf"{_HOST_LETTER}(?:(?:{_HOST_LETTER}|-)*{_HOST_LETTER})?")
    return all(map(label.fullmatch, labels)) and len(last) > 1 and last.isalpha()


def _is_mac(text: str) -> bool:
    shapes = ((":", 2, (6, 8, 20)), ("-", 2, (6, 8, 20)), (".", 4, (3, 4, 10)))
    return any(
        len(groups := text.split(mark)) in sizes
        and all(re.fullmatch(f"[0-9a-fA-F]{{{width}}}", group) for group in groups)
        for mark, width, sizes in shapes
    )


def _uuid(version: str = "[0-9a-f]", variant: str = "[0-9a-f]") -> Check:
    digit = "[0-9a-f]"
    groups = (f"{digit}{{8}}", f"{digit}{{4}}", f"{version}{digit}{{3}}", f"{variant}{digit}{{3}}")
    return _whole(f"(?i){'-?'.join(groups)}-?{digit}{{12}}")


def _isbn(length: int) -> Check:
    def check(text: str) -> bool:
        text = re.sub(r"[\s-]", "", text)
        if not re.fullmatch("[0-9]{9}[0-9X]" if length == 10 else "[0-9]{13}", text):
            return False
        digits = [10 if digit == "X" else int(digit) for digit in text]
        weights = range(1, 11) if length == 10 else [1, 3] * 7
        return (
            sum(d * w for d, w in zip(digits, weights, strict=False)) % (11 if length == 10 else 10)
            == 0
        )

    return check


def _is_credit_card(text: str) -> bool:
    digits = re.sub("[^0-9]", "", text)
    issuers = (
        r"4\d{12}(\d{3})?|5[1-5]\d{14}|6(011|5\d\d)\d{12}|3[47]\d{13}|3(0[0-5]|[68]\d)\d{11}"
        r"|(2131|1800|35\d{3})\d{11}"
    )
    luhn = sum(sum(divmod(int(it) * (1 + at % 2), 10)) for at, it in enumerate(reversed(digits)))
    return re.fullmatch(issuers, digits) is not None and luhn % 10 == 0


_CHECKS: dict[str, Check] = {
    "bsonobjectid": _whole("[0-9a-fA-F]{24}"),
    "byte": _whole(
        "(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{4})"
    ),
    "cidr": is_cidr,
    "creditcard": _is_credit_card,
    "date": _is_date,
    "datetime": _is_date_time,
    "duration": lambda text: duration_nanos(text) is not None,
    "email": _whole(rf"\s*+(?:{_MAILBOX}|[^<>@]*<{_MAILBOX}>)\s*(?:\(.*\)\s*)?"),
    "hexcolor": _whole("#?(?:[0-9a-fA-F]{3}){1,2}"),
    "hostname": _is_hostname,
    "ipv4": lambda text: _lenient_ip(text) and "." in text,
    "ipv6": lambda text: ip_version(text) == 6,
    "isbn": lambda text: _isbn(10)(text) or _isbn(13)(text),
    "isbn10": _isbn(10),
    "isbn13": _isbn(13),
    "mac": _is_mac,
    "rgbcolor": _whole(rf"rgb\({_BYTE},{_BYTE},{_BYTE}\)"),
    "ssn": _whole(r"\d{3}[- ]\d{2}[- ]\d{4}"),
    "uri": is_uri,
    "uuid": _uuid(),
    "uuid3": _uuid("3"),
    "uuid4": _uuid("4", "[89ab]"),
    "uuid5": _uuid("5", "[89ab]"),
}


def check_for(name: object) -> Check | None:
    return _CHECKS.get(name.replace("-", "")) if isinstance(name, str) else None
