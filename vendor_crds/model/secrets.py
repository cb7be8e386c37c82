"""Reading Secrets and ConfigMaps, and keeping a Secret's values out of all that is printed.

What is secret is decided by where it came from. A build that uses a Secret is made a second time
with a mask in its place, and every text that then differs is a secret too.
"""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Collection, Container, Iterable
from typing import NamedTuple

from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import Json, JsonObject, as_text, map_at, text_at, texts_in

HIDDEN = "**hidden**"
# What stands for a secret in the second build. It is plain text in YAML, and valid in a name.
MASK = "qzmaskzq"

# A shorter value would be found inside all sorts of text.
_SHORTEST_PART = 4
_SECRET_KIND = re.compile(r"""kind\\*["']?: *\\*["']?Secret\b""")
_SECRET_DATA = re.compile(r"""\b(?:data|stringData)\\*["']?:""")


class Encrypted(NamedTuple):
    """A value that git holds, but not as text that can be read."""

    ciphertext: str


def is_secret(resource: KubeObject) -> bool:
    return (resource.group, resource.kind) == ("", "Secret")


def data_of(resource: KubeObject) -> dict[str, str | Encrypted]:
    """The keys of a ConfigMap or a Secret."""
    read = _from_base64 if is_secret(resource) else _from_text
    data = {key: read(as_text(value)) for key, value in map_at(resource.body, "data").items()}
    for key, value in map_at(resource.body, "stringData").items() if is_secret(resource) else ():
        data[key] = _from_text(as_text(value))
    return data


def is_encrypted(resource: KubeObject) -> bool:
    """Whether SOPS has encrypted the object, or a file that a generator put into this Secret."""
    values = data_of(resource).values() if is_secret(resource) else ()
    return bool(text_at(resource.body, "sops", "mac")) or any(
        isinstance(value, Encrypted) and "ENC[AES256_GCM," in value.ciphertext for value in values
    )


def readable_values(resource: KubeObject) -> list[str]:
    return [value for value in data_of(resource).values() if value and isinstance(value, str)]


def _from_text(text: str) -> str | Encrypted:
    return Encrypted(text) if "ENC[" in text else text


def _from_base64(text: str) -> str | Encrypted:
    try:
        return _from_text(base64.b64decode("".join(text.split()), validate=True).decode())
    except ValueError:
        return Encrypted(text)


def texts_around_masks(masked: Json) -> set[str]:
    return {text.replace(MASK, HIDDEN) for text in texts_in(masked)}


def derived(body: Json, harmless: Container[str], secrets: Collection[str]) -> set[str]:
    """The texts that give a secret away in another spelling: cut, quoted, encoded or hashed.

    `harmless` are the texts of the same build with a mask for each secret.
    """
    changed = (text for text in texts_in(body) if text not in harmless)
    return {text for text in changed if hidden_in_text(text, secrets) not in harmless}


def holds(value: Json, secrets: Collection[str]) -> bool:
    """Whether a value, or anything inside it, gives one of these away."""
    return bool(secrets) and hidden(value, secrets) != value


def hidden(value: Json, secrets: Collection[str], mask: str = HIDDEN) -> Json:
    if isinstance(value, dict):
        return {
            hidden(key, secrets, mask): hidden(one, secrets, mask) for key, one in value.items()
        }
    if isinstance(value, list):
        return [hidden(item, secrets, mask) for item in value]
    text = as_text(value)
    if text and text in secrets:
        return mask
    cleaned = hidden_in_text(text, secrets, mask)
    return value if cleaned == text else cleaned


def hidden_in_text(text: str, secrets: Iterable[str], mask: str = HIDDEN) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_PART:
            encoded = base64.b64encode(secret.encode(errors="replace")).decode()
            for spelling in (secret, json.dumps(secret)[1:-1], encoded):
                text = text.replace(spelling, mask)
    return text


def printable_body(resource: KubeObject, secrets: Collection[str]) -> JsonObject:
    body = hidden(resource.body, secrets) if secrets else resource.body
    if is_secret(resource) and resource.annotations:
        # Tools that apply a Secret often note its data there, in a form of their own.
        own = hidden(map_at(body, "metadata", "annotations"), readable_values(resource))
        annotations = {
            key: HIDDEN if _SECRET_DATA.search(as_text(value)) else value
            for key, value in own.items()
        }
        body = body | {"metadata": body["metadata"] | {"annotations": annotations}}
    return map_at(_without_secret_data(body))


def _without_secret_data(value: Json) -> Json:
    """Also of a Secret inside another object, as a mapping or as text."""
    if isinstance(value, list):
        return [_without_secret_data(item) for item in value]
    if isinstance(value, str) and _SECRET_KIND.search(value) and _SECRET_DATA.search(value):
        return HIDDEN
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
    """Whether the text of an item of `patches` may hold a Secret's values."""
    text, kind = as_text(entry["patch"]), text_at(entry, "target", "kind")
    if "Secret" in kind.split("|") or _SECRET_KIND.search(text):
        return True
    return not kind and re.search("stringData|/data", text) is not None
