"""Values that only the cluster knows, and how they are marked in an object."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from hashlib import sha256

from vendor_crds.kube.values import FieldPath, Json
from vendor_crds.model.resources import UnknownValue

# Unlike `${NAME}`, this stays plain text through YAML, templates and further substitution.
_MARKER = re.compile(r"__unknown_(\w*?)(?:_x[0-9a-f]{5})?__", re.IGNORECASE)
_CERTAIN = re.compile(rf"{_MARKER.pattern}|^ENC\[.*", re.IGNORECASE)
# Where git does not show what applies an object, any tool may still fill these in: Flux's and
# Kustomize's variables, templates, and Argo CD's vault plugin.
_POSSIBLE = re.compile(
    rf"{_CERTAIN.pattern}|\$\{{[A-Za-z_][^}}]{{0,200}}\}}|\$\([A-Z_]\w*\)|\{{\{{.{{0,500}}?\}}\}}"
    r"|\{%.{0,500}?%\}|<path:[^>#]{1,200}#[^>]{0,200}>"
)


def marker(variable: str, ciphertext: str = "") -> str:
    """An encrypted value's marker changes with it, and so does every object that holds it."""
    stamp = f"_x{sha256(ciphertext.encode()).hexdigest()[:5]}" if ciphertext else ""
    return f"__unknown_{re.sub('_+', '_', variable).strip('_')}{stamp}__"


def variables_in(text: str) -> frozenset[str]:
    """The markers, placeholders and ciphertexts in a value."""
    return frozenset(match[0] for match in _POSSIBLE.finditer(text))


def readable(text: str) -> str:
    """With each marker spelled as the variable that it stands for."""
    return _MARKER.sub(r"${\1}", text) if "__" in text else text


def replaced(text: str, stand_in: str = "unknown") -> str:
    """With a stand-in for each marker. The default suits a name, where `_` is refused."""
    return _MARKER.sub(stand_in, text)


def filled(text: str, stand_in_for: Callable[[str], str]) -> str:
    """With a stand-in for each marker, placeholder and ciphertext."""
    return _POSSIBLE.sub(lambda match: stand_in_for(match[0]), text)


def is_marked(text: str) -> bool:
    return _CERTAIN.search(text) is not None


def find(body: Json, text: bytes, *, is_final: bool = True) -> tuple[UnknownValue, ...]:
    """`text` is the object's YAML, which saves searching the many that hold no unknown value."""
    if not _has_hint(text, is_final):
        return ()
    return tuple(_search(body, (), _CERTAIN if is_final else _POSSIBLE))


@lru_cache(maxsize=1024)
def _has_hint(text: bytes, is_final: bool) -> bool:
    """Large CRDs are met again in every cluster and revision."""
    hints = [b"__unknown_", b"__UNKNOWN_", b"ENC["]
    if not is_final:
        hints += (b"${", b"$(", b"{{", b"{%", b"<path:")
    return any(hint in text for hint in hints)


def _search(value: Json, path: FieldPath, pattern: re.Pattern[str]) -> Iterator[UnknownValue]:
    if isinstance(value, dict):
        for key, child in value.items():
            if pattern.search(key):
                yield UnknownValue((*path, key), is_key=True)
            yield from _search(child, (*path, key), pattern)
    elif isinstance(value, list):
        for index, child in enumerate(value):
            yield from _search(child, (*path, index), pattern)
    elif isinstance(value, str) and pattern.search(value):
        yield UnknownValue(path, is_whole=not pattern.sub("", value).strip("-.0123456789"))
