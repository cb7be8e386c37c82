"""What a scale subresource demands of the fields that it names. Nothing here is ratcheted."""

from __future__ import annotations

from collections.abc import Iterator

from vendor_crds.kube.values import Json, JsonObject, text_at
from vendor_crds.validation.schema import Violation, brief, type_of

_MOST_REPLICAS = 2**31 - 1


def violations(scale: Json, body: JsonObject) -> Iterator[Violation]:
    for key in ("specReplicasPath", "statusReplicasPath", "labelSelectorPath"):
        path = tuple(text_at(scale, key).split(".")[1:])
        value: Json = body
        for depth, step in enumerate(path):
            if value is not None and not isinstance(value, dict):
                cause = "must be an object, since the scale subresource reads a field in it"
                yield Violation("value-invalid", path[:depth], cause, is_ratcheted=False)
                break
            if value is None or step not in value:
                break
            value = value[step]
        else:
            if path and (wanted := _misfit(key, value)):
                cause = f"{brief(value)} must be {wanted}, for the scale subresource"
                yield Violation("value-invalid", path, cause, is_ratcheted=False)


def _misfit(key: str, value: Json) -> str:
    if key == "labelSelectorPath":
        return "" if isinstance(value, str) else "a string"
    is_count = type_of(value) == "integer" and 0 <= value <= _MOST_REPLICAS
    return "" if is_count else f"an integer from 0 to {_MOST_REPLICAS}"
