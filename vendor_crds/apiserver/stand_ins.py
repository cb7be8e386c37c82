"""Valid values in the place of those that only the cluster knows.

The server is asked which fit. Each is derived from what it stands for, so that an object before
and after a change differs only where the real values may.
"""

from __future__ import annotations

import base64
import ipaddress
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase

from vendor_crds.apiserver.question import Fault, Manifest
from vendor_crds.apiserver.server import SERVICE_RANGES
from vendor_crds.kube.values import FieldPath, Json, JsonObject, dig, text_at, value_at
from vendor_crds.model import unknowns

_LEFT_OUT = object()
# The server does not say which field holds a bad quantity, so these get a number at once.
_QUANTITY_KEYS = {
    *("limits", "requests", "capacity", "hard", "overhead", "sizeLimit", "divisor"),
    *("target", "max", "min", "default", "defaultRequest", "maxLimitRequestRatio"),
}

# Here a variable may stand for several words, or has to fit another field. No refusal of a stand-in
# shows that the text around it is wrong.
_LOOSE_KEYS = {*_QUANTITY_KEYS, "schedule", "timeZone", "except"}


def _number(text: str) -> int:
    """Odd, so that the server does not print it as `2k`, and small enough for a port."""
    return 10_001 + 2 * (zlib.crc32(text.encode(errors="replace")) % 10_000)


def _word(text: str) -> str:
    return f"v{_number(text)}"


_SHAPES: tuple[Callable[[str], str], ...] = (
    _word,
    lambda text: str(_number(text)),
    lambda text: str(_number(text) % 250),
    lambda text: str(ipaddress.ip_address("192.168.0.0") + _number(text)),
    lambda _: "192.168.0.0/16",
    lambda _: "192.168.0",
    lambda _: "192.168",
    lambda _: "fd00::",
    lambda _: "fd00",
    lambda _: "1",
    lambda text: f"/{_word(text)}",
    lambda text: f"{_word(text)}.example/{_word(text)}",
    lambda text: f"https://{_word(text)}.example",
    lambda _: "0 0 * * *",
    lambda _: "UTC",
)


class StandIns:
    def __init__(self, manifest: Manifest) -> None:
        self._body = manifest.body
        self._is_secret = text_at(manifest.body, "kind") == "Secret"
        self._keys = {one.path for one in manifest.unknown_paths if one.is_key}
        # The values in which git shows some text beside the variables.
        self._mixed = {
            one.path
            for one in manifest.unknown_paths
            if not (one.is_whole or one.is_key) and _LOOSE_KEYS.isdisjoint(one.path)
        }
        self._enums: set[FieldPath] = set()
        # For each unknown value, the stand-ins that the server has not yet refused.
        self._left = {
            one.path: list(self._candidates(one.path))
            for one in manifest.unknown_paths
            if not one.is_key
        }

    def _candidates(self, path: FieldPath) -> Iterator[Json]:
        text = value_at(self._body, path)
        if not isinstance(text, str) or not unknowns.variables_in(text):
            yield text  # The default of `${NAME:=default}`.
        elif self._is_secret and path[0] == "stringData":
            yield json.dumps({_word(text): {}})  # Some types of Secret must hold JSON.
        elif (self._is_secret and path[0] == "data") or {"binaryData", "caBundle"} & set(path):
            yield base64.b64encode(json.dumps({_word(text): {}}).encode()).decode()
        elif _QUANTITY_KEYS.intersection(path):
            yield from (unknowns.filled(text, _SHAPES[1]), 1)
        else:
            yield from (unknowns.filled(text, shape) for shape in _SHAPES)
            if path in self._mixed:
                # Two variables may be parts of one value, as in `${NET}/${MASK}`.
                yield from self._fitting(path, (shape(text) for shape in _SHAPES))
            else:
                yield from (_number(text), 1, False, True)
        yield _LEFT_OUT

    def _fitting(self, path: FieldPath, values: Iterable[str]) -> list[str]:
        """Those that have the text which git shows around the variables."""
        glob = unknowns.filled(str(value_at(self._body, path)), lambda _: "*")
        return [one for one in values if path not in self._mixed or fnmatchcase(one, glob)]

    def body(self) -> JsonObject:
        body: JsonObject = self._filled(self._body, ())
        if text_at(body, "kind") == "Service" and isinstance(spec := body.get("spec"), dict):
            if "clusterIP" in spec:
                spec["clusterIP"] = _in_our_range(spec["clusterIP"])
            if isinstance(dig(spec, "clusterIPs"), list):
                spec["clusterIPs"] = list(map(_in_our_range, spec["clusterIPs"]))
        return body

    def _filled(self, value: Json, path: FieldPath) -> Json:
        if path in self._left:
            return self._left[path][0]
        if isinstance(value, list):
            items = (self._filled(item, (*path, index)) for index, item in enumerate(value))
            return [item for item in items if item is not _LEFT_OUT]
        if not isinstance(value, dict):
            return value
        fields = {}
        for key, child in value.items():
            name = unknowns.filled(key, _word) if (*path, key) in self._keys else key
            fields[name] = self._filled(child, (*path, key))
        return {name: child for name, child in fields.items() if child is not _LEFT_OUT}

    def try_others(self, faults: list[Fault]) -> bool:
        """Give up each stand-in that a fault is about. False if there is none."""
        has_others = False
        for path, left in self._left.items():
            about = [fault for fault in faults if _is_about(fault, path, left[0])]
            if about and len(left) > 1:
                has_others = True
                del left[0]
                if (allowed := _supported_values(about)) and path not in self._enums:
                    self._enums.add(path)
                    left[:-1] = self._fitting(path, allowed)
        return has_others

    def misfits(self) -> Iterator[Fault]:
        """The values that were refused with every stand-in, so that their own text may be wrong."""
        for path, left in self._left.items():
            if path in self._mixed and left[0] is _LEFT_OUT:
                text = unknowns.readable(str(value_at(self._body, path)))
                yield Fault("misfit", path, "the server takes no stand-in in it", text)

    def is_at(self, fault: Fault) -> bool:
        """Whether the faulty field itself is unknown."""
        words = {unknowns.filled(str(path[-1]), _word) for path in self._keys}
        return fault.path in self._left or not words.isdisjoint(fault.path[-1:])

    def may_cause(self, fault: Fault) -> bool:
        """Whether the fault quotes a stand-in, or is near a value that had to be left out."""
        texts = [str(path[-1]) for path in self._keys]
        for path, left in self._left.items():
            near = path[:-1][: len(fault.path)]
            if left[0] is _LEFT_OUT and fault.path[: len(near)] == near:
                return True
            texts.append(str(value_at(self._body, path)))
        numbers = (_number(name) for text in texts for name in unknowns.variables_in(text))
        return any(str(number) in f"{fault.value} {fault.message}" for number in numbers)


def _is_about(fault: Fault, path: FieldPath, stand_in: Json) -> bool:
    if fault.kind == "mistyped":
        # Such a path has no indexes, and may name Go's embedded types.
        names = [step for step in path if isinstance(step, str)]
        return [step for step in fault.path if not str(step)[0].isupper()] == names
    # A request and its limit are compared, and the fault is put at either.
    is_compared = "resources" in path and str(stand_in) in f"{fault.value} {fault.message}"
    # The server may name another field, such as `clusterIPs` for `clusterIP`.
    is_quoted = isinstance(stand_in, str) and json.dumps(stand_in) == fault.value
    # It may blame a neighbour or the parent, and name this field or its value in the reason.
    is_near = fault.path[: len(path) - 1] == path[:-1]
    is_named = re.search(rf"(?i)\b{re.escape(str(path[-1]))}\b", fault.message) is not None
    is_enum = "supported values" in fault.message and str(stand_in) in fault.value
    is_typed = not isinstance(stand_in, str) or path[-1] == "type"
    is_implied = is_near and ((is_named and is_typed) or is_enum)
    return fault.path == path or is_compared or is_quoted or is_implied


def _supported_values(faults: list[Fault]) -> list[str]:
    listed = (fault.message.partition("supported values: ")[2] for fault in faults)
    return re.findall(r'"([^"]+)"', " ".join(listed))


def _in_our_range(address: Json) -> Json:
    """Each cluster has its own range for Services. Different addresses stay different."""
    try:
        ip = ipaddress.ip_address(str(address))
    except ValueError:
        return address
    ours = ipaddress.ip_network(SERVICE_RANGES[ip.version == 6])
    return str(ours[2 + int(ip) % (ours.num_addresses - 3)])
