"""Durations and timestamps, to the nanosecond."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

from vendor_crds.validation import formats
from vendor_crds.validation.cel.runtime.functions import call, define, overload
from vendor_crds.validation.cel.runtime.values import (
    Duration,
    RuleError,
    Timestamp,
    as_int,
)

SECOND = 10**9
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FIRST_SECOND, _LAST_SECOND = -62_135_596_800, 253_402_300_799
# The calendar repeats every 400 years, which brings any date into the range of Python's.
_CYCLE_SECONDS = 146_097 * 86_400
_RFC_3339 = re.compile(
    r"(\d{4})-(\d\d)-(\d\d)T([01]?\d|2[0-3]):([0-5]\d):([0-5]\d)(?:[.,](\d+))?"
    r"(Z|[-+](?:[01]\d|2[0-4]):(?:[0-5]\d|60))",
    re.ASCII,
)


def _timestamp(nanos: int, offset: int = 0) -> Timestamp:
    if not _FIRST_SECOND <= nanos // SECOND <= _LAST_SECOND:
        raise RuleError("timestamp overflow")
    return Timestamp(nanos, offset)


@overload("duration", str)
def _parse_duration(text: str) -> Duration:
    nanos = formats.go_duration(text)
    if nanos is None:
        raise RuleError("type conversion error from 'string' to 'google.protobuf.Duration'")
    return Duration(nanos)


def parse_time(text: str) -> Timestamp:
    refusal = RuleError("type conversion error from 'string' to 'google.protobuf.Timestamp'")
    if not (parts := _RFC_3339.fullmatch(text)):
        raise refusal
    year, month, day, hour, minute, second = map(int, parts.groups()[:6])
    try:
        days = (date(2000 + year % 400, month, day) - _EPOCH.date()).days
    except ValueError:
        raise refusal from None
    offset = 0 if parts[8] == "Z" else _offset(parts[8])
    seconds = (year // 400 - 5) * _CYCLE_SECONDS + days * 86_400 + hour * 3600 + minute * 60
    fraction = int((parts[7] or "")[:9].ljust(9, "0"))
    return Timestamp((seconds + second - offset) * SECOND + fraction, offset)


@overload("timestamp", str)
def _parse_timestamp(text: str) -> Timestamp:
    time = parse_time(text)
    return _timestamp(time.nanos, time.offset)


def _offset(zone: str) -> int:
    if not (parts := re.fullmatch(r"([-+]?[0-9]{1,6}):([-+]?[0-9]{1,6})", zone)):
        raise RuleError(f"invalid time zone {zone}")
    minutes = -int(parts[2]) if zone.startswith("-") else int(parts[2])
    return int(parts[1]) * 3600 + minutes * 60


def _offset_at(time: Timestamp, zone: str) -> int:
    if ":" in zone:
        return _offset(zone)
    if zone in ("", "UTC", "Local"):
        return 0
    seconds = min(max(time.nanos // SECOND, _FIRST_SECOND + 86_400), _LAST_SECOND - 86_400)
    try:
        local = (_EPOCH + timedelta(seconds=seconds)).astimezone(ZoneInfo(zone))
    except (KeyError, ValueError, OSError):
        raise RuleError(f"unknown time zone {zone}") from None
    return int((local.utcoffset() or timedelta()).total_seconds())


def _wall_clock(time: Timestamp, offset: int) -> tuple[int, datetime]:
    """The year, and a moment that is right in all but its year."""
    cycles, seconds = divmod(time.nanos // SECOND + offset, _CYCLE_SECONDS)
    clock = _EPOCH + timedelta(seconds=seconds, microseconds=time.nanos % SECOND // 1000)
    return clock.year + 400 * cycles, clock


@overload("string", Timestamp)
def _show_timestamp(time: Timestamp) -> str:
    year, clock = _wall_clock(time, time.offset)
    fraction = f".{time.nanos % SECOND:09}".rstrip("0").rstrip(".")
    hours, minutes = divmod(abs(time.offset) // 60, 60)
    zone = f"{'-' if time.offset < 0 else '+'}{hours:02}:{minutes:02}" if time.offset else "Z"
    return f"{year:04}-{clock:%m-%dT%H:%M:%S}{fraction}{zone}"


@overload("string", Duration)
def _show_duration(span: Duration) -> str:
    seconds, nanos = divmod(abs(span.nanos), SECOND)
    sign = "-" if span.nanos < 0 else ""
    return f"{sign}{Decimal(repr(seconds + nanos / SECOND)).normalize():f}s"


def _define_getter(name: str, read: Callable[[int, datetime], int]) -> None:
    def get(time: Timestamp, zone: str = "UTC") -> int:
        return read(*_wall_clock(time, _offset_at(time, zone)))

    define(name, (Timestamp,), get)
    define(name, (Timestamp, str), get)


def _define_total(name: str, unit: int) -> None:
    define(name, (Duration,), lambda span: call("_/_", [span.nanos, unit]))


@overload("_+_", Timestamp, Duration)
def _later(time: Timestamp, span: Duration) -> Timestamp:
    return _timestamp(time.nanos + span.nanos, time.offset)


_define_getter("getFullYear", lambda year, _: year)
_define_getter("getMonth", lambda _, clock: clock.month - 1)
_define_getter("getDayOfYear", lambda _, clock: clock.timetuple().tm_yday - 1)
_define_getter("getDayOfMonth", lambda _, clock: clock.day - 1)
_define_getter("getDate", lambda _, clock: clock.day)
_define_getter("getDayOfWeek", lambda _, clock: clock.isoweekday() % 7)
_define_getter("getHours", lambda _, clock: clock.hour)
_define_getter("getMinutes", lambda _, clock: clock.minute)
_define_getter("getSeconds", lambda _, clock: clock.second)
_define_getter("getMilliseconds", lambda _, clock: clock.microsecond // 1000)
_define_total("getHours", 3600 * SECOND)
_define_total("getMinutes", 60 * SECOND)
_define_total("getSeconds", SECOND)
_define_total("getMilliseconds", 10**6)
define("timestamp", (int,), lambda seconds: _timestamp(seconds * SECOND))
define("int", (Timestamp,), lambda time: time.nanos // SECOND)
define("int", (Duration,), lambda span: span.nanos)
define("_+_", (Duration, Timestamp), lambda span, time: _later(time, span))
define("_+_", (Duration, Duration), lambda left, right: Duration(as_int(left.nanos + right.nanos)))
define("_-_", (Timestamp, Duration), lambda time, span: _later(time, Duration(-span.nanos)))
for _kind in (Duration, Timestamp):
    define("_-_", (_kind, _kind), lambda left, right: Duration(as_int(left.nanos - right.nanos)))
