"""Reading Secrets and ConfigMaps, and keeping a Secret's values out of all that is printed."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Collection, Iterable, Iterator

from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import Json, JsonObject, map_at, text_at

HIDDEN = "**hidden**"

_ENCRYPTED = "ENC["
# A shorter value would be found inside all sorts of text.
_SHORTEST_PART = 4
_SECRET_KIND = re.compile(r"""kind["']?: *["']?Secret\b""")


def is_secret(found: KubeObject) -> bool:
    return (found.group, found.kind) == ("", "Secret")


def data_of(found: KubeObject) -> dict[str, str | None]:
    """The keys of a ConfigMap or a Secret. None stands for a value that is encrypted."""
    data = {key: as_text(value) for key, value in map_at(found.body, "data").items()}
    decoded: dict[str, str | None] = dict(data)
    if is_secret(found):
        decoded = {key: _from_base64(value) for key, value in data.items()}
        decoded |= {key: as_text(value) for key, value in map_at(found.body, "stringData").items()}
    return {
        key: None if text is None or _ENCRYPTED in text else text for key, text in decoded.items()
    }


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _from_base64(text: str) -> str | None:
    try:
        return base64.b64decode("".join(text.split()), validate=True).decode()
    except ValueError:
        return None


def holds(value: Json, secrets: Collection[str]) -> bool:
    """Does a value, or anything inside it, give one of these away?"""
    return bool(secrets) and hidden(value, secrets) != value


def hidden(value: Json, secrets: Collection[str]) -> Json:
    if isinstance(value, dict):
        return {hidden(key, secrets): hidden(child, secrets) for key, child in value.items()}
    if isinstance(value, list):
        return [hidden(item, secrets) for item in value]
    text = as_text(value)
    if text and text in secrets:
        return HIDDEN
    cleaned = hidden_in_text(text, secrets)
    return value if cleaned == text else cleaned


def hidden_in_text(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_PART:
            encoded = base64.b64encode(secret.encode(errors="replace")).decode()
            for spelling in (secret, json.dumps(secret)[1:-1], encoded):
                text = text.replace(spelling, HIDDEN)
    return text


def texts_in(value: Json) -> Iterator[str]:
    """Every key and scalar, at any depth."""
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from texts_in(item)
    elif text := as_text(value):
        yield text


def printable_body(found: KubeObject, secrets: Collection[str]) -> JsonObject:
    return map_at(_without_secret_data(hidden(found.body, secrets) if secrets else found.body))


def _without_secret_data(value: Json) -> Json:
    """Also of a Secret inside another object, such as a ResourceSet or a chart's values."""
    if isinstance(value, list):
        return [_without_secret_data(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "patch" in value and _patches_a_secret(value):
        value = value | {"patch": HIDDEN}
    is_a_secret = value.get("kind") == "Secret"
    return {
        key: dict.fromkeys(map_at(child), HIDDEN)
        if is_a_secret and key in ("data", "stringData")
        else _without_secret_data(child)
        for key, child in value.items()
    }


def _patches_a_secret(entry: JsonObject) -> bool:
    """An item of `patches`. Its text may hold the values that it sets."""
    text, kind = as_text(entry["patch"]), text_at(entry, "target", "kind")
    if "Secret" in kind.split("|") or _SECRET_KIND.search(text):
        return True
    return not kind and re.search("stringData|/data", text) is not None
