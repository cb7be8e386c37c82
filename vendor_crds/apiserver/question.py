"""What the server is asked about one object, and what it answers. Neither knows of an owner."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from vendor_crds.kube.values import FieldPath, JsonObject
from vendor_crds.model.resources import UnknownValue


class Manifest(NamedTuple):
    body: JsonObject
    unknown_paths: Sequence[UnknownValue] = ()


class Question(NamedTuple):
    kube_version: str
    new: Manifest
    # What the cluster holds, if anything.
    old: Manifest | None = None


FaultKind = Literal[
    # The server does not have this kind in this version.
    "unserved",
    # The kind lacks this field. A misspelt one is like a field that it has, or has elsewhere.
    "stray",
    "misspelt",
    # It cannot be created, however it is applied. A mistyped one cannot even be read.
    "mistyped",
    "invalid",
    # No stand-in for its unknown value makes the text around that valid.
    "misfit",
    # Only server-side apply refuses it: a list has one key twice.
    "repeated",
    # It is valid, but the live object cannot become it: in any way, or by server-side apply.
    "immutable",
    "immutable-server-side",
    # The old or the new object is refused, so no update was tried.
    "untried",
]
# After one of these, the server looks no further.
REFUSING: tuple[FaultKind, ...] = ("unserved", "mistyped", "invalid")


class Fault(NamedTuple):
    kind: FaultKind
    path: FieldPath = ()
    message: str = ""
    # The value that the server quotes, which may be a secret.
    value: str = ""
    # False if an unknown value, or a feature gate, may be all that is wrong.
    is_certain: bool = True


class Answer(NamedTuple):
    faults: Sequence[Fault]
    is_namespaced: bool = False

    def as_bytes(self) -> bytes:
        return json.dumps(self).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Answer:
        faults, is_namespaced = json.loads(data)
        return cls([Fault(kind, tuple(at), *rest) for kind, at, *rest in faults], is_namespaced)


# It raises a `Failure` if there is no server to ask.
Ask = Callable[[Question], Answer]
