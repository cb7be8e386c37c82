"""Reading the server's refusals. It gives much of them only as text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from vendor_crds.apiserver.question import Fault, FaultKind
from vendor_crds.findings import Failure
from vendor_crds.kube.values import FieldPath, Json, JsonObject, list_at, text_at, value_at

if TYPE_CHECKING:
    from vendor_crds.apiserver.server import Response

_UNKNOWN_FIELD = re.compile(r'unknown field "((?:[^"\\]|\\.)*)"')
_WRONG_TYPE = re.compile(r"cannot unmarshal (\w+).* field \w*\.(\S+) of type (\S+)")
_REPEATED = re.compile(r"\.(\S+): (duplicate entries for key .*)")
_WITH_VALUE = re.compile(r"(?s)((?:Invalid|Unsupported|Duplicate) value|Not found): (.*)")
_STEP = re.compile(r"\[(\d+)\]|\[([^\]]*)\]|([^.\[]+)")
_FEATURE_GATE = re.compile(r"(?i)feature[- ]gate")
_MOST_VALUE_CHARACTERS = 60


def stray_fields(response: Response, body: JsonObject) -> list[FieldPath]:
    names = _UNKNOWN_FIELD.findall(response.message) if response.status == 400 else []
    paths = (_located(f".{name}".replace('\\"', '"'), body) for name in names)
    return [path for path in paths if path]


def _located(text: str, value: Json) -> FieldPath | None:
    """A key may hold dots, so only the object tells where one ends."""
    if not text:
        return ()
    for step, child in _children(value):
        spelling = f"[{step}]" if isinstance(step, int) else f".{step}"
        rest = _located(text[len(spelling) :], child) if text.startswith(spelling) else None
        if rest is not None:
            return step, *rest
    return None


def _children(value: Json) -> Iterator[tuple[str | int, Json]]:
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, list):
        yield from enumerate(value)


def repeated_keys(response: Response, body: JsonObject) -> list[Fault]:
    """Server-side apply gives these as an internal error, and names a list's item by its key."""
    repeats = []
    for field, message in _REPEATED.findall(response.message):
        path: FieldPath = ()
        for step in _path(field):
            items = value_at(body, path)
            keys = [f'name="{text_at(one, "name")}"' for one in list_at(items)]
            path = (*path, keys.index(str(step)) if step in keys else step)
        repeats.append(Fault("repeated", path, message))
    return repeats


def faults(response: Response, kind: FaultKind) -> list[Fault]:
    """`kind` is that of the faults which validation finds."""
    status, message = response.status, response.message
    if status < 300 or text_at(response.body, "reason") == "AlreadyExists":
        return []
    if status == 422 and (causes := list_at(response.body, "details", "causes")):
        return list(dict.fromkeys(_of_cause(cause, kind) for cause in causes))
    if wrong := _WRONG_TYPE.search(message):
        given, field, wanted = wrong.groups()
        return [Fault("mistyped", _path(field), f"is of type {given}, and must be {wanted}")]
    if status == 400:
        return [Fault("mistyped", (), message.rpartition("cannot be handled as a ")[2])]
    if status in (403, 413, 422) or "request is too large" in message:
        return [Fault(kind, (), message)]
    raise internal_error(response)


def internal_error(response: Response) -> Failure:
    """The message is left out, since it can quote a Secret."""
    cause = f"the throwaway API server answered with status {response.status}"
    return Failure("not-checked", cause, "Try it with `kubectl apply --dry-run=server`.")


def _of_cause(cause: Json, kind: FaultKind) -> Fault:
    message, value = text_at(cause, "message"), ""
    if quoting := _WITH_VALUE.fullmatch(message):
        lead, rest = quoting.groups()
        end = _end_of_value(rest)
        value, message = rest[:end], rest[end:].removeprefix(": ") or lead.lower()
    is_certain = not _FEATURE_GATE.search(message)
    return Fault(kind, _path(text_at(cause, "field")), message, value, is_certain)


def _end_of_value(text: str) -> int:
    """It is JSON, or before 1.34 in Go's notation."""
    with suppress(ValueError):
        end = json.JSONDecoder().raw_decode(text)[1]
        if text[end : end + 1] in ("", ":"):
            return end
    return text.rfind("}: ") + 1 or len(text.partition(": ")[0])


def _path(field: str) -> FieldPath:
    return tuple(int(index) if index else key or name for index, key, name in _STEP.findall(field))


def short_value(fault: Fault) -> str:
    """Empty for a whole pod template, which the server quotes too, and for an address of ours."""
    if "clusterIPs" in fault.path:
        return ""
    is_telling = fault.value != "null" and len(fault.value) <= _MOST_VALUE_CHARACTERS
    return fault.value if is_telling else ""
