"""The fields through which a kustomization, or a built-in plugin's configuration, names a file."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator
from typing import Literal

from vendor_crds.findings import Failure
from vendor_crds.kube.values import Json, JsonObject, list_at, text_at, texts_at

Use = Literal["patch", "merge-patch", "data", "secret"]
# Takes what the user wrote, and gives the name of its copy.
Copy = Callable[[str, Use], str]

# `[]` steps into each item of a list.
_GENERATOR = ("env", "envs.[]", "files.[]")
_FIELDS: dict[str, dict[str, Use]] = {
    "Kustomization": {
        "patches.[].path": "patch",
        "patchesJson6902.[].path": "patch",
        "patchesStrategicMerge.[]": "merge-patch",
        "replacements.[].path": "patch",
        "crds.[]": "data",
        "configurations.[]": "data",
        "openapi.path": "data",
        **{f"configMapGenerator.[].{field}": "data" for field in _GENERATOR},
        **{f"secretGenerator.[].{field}": "secret" for field in _GENERATOR},
    },
    "PatchTransformer": {"path": "patch"},
    "PatchJson6902Transformer": {"path": "patch"},
    "PatchStrategicMergeTransformer": {"paths.[]": "merge-patch"},
    "ReplacementTransformer": {"replacements.[].path": "patch"},
    "ValueAddTransformer": {"targetFilePath": "patch"},
    "ConfigMapGenerator": dict.fromkeys(_GENERATOR, "data"),
    "SecretGenerator": dict.fromkeys(_GENERATOR, "secret"),
}
_READ_NO_FILE = (
    *("AnnotationsTransformer", "HashTransformer", "IAMPolicyGenerator", "ImageTagTransformer"),
    *("LabelTransformer", "NamespaceTransformer", "PrefixSuffixTransformer", "PrefixTransformer"),
    *("ReplicaCountTransformer", "SuffixTransformer"),
)


def builtin_kind(config: Json) -> str:
    """Any plugin that is not known to be harmless is refused, also one that Kustomize may gain."""
    kind = text_at(config, "kind")
    is_known = kind in _READ_NO_FILE or (kind in _FIELDS and kind != "Kustomization")
    if text_at(config, "apiVersion") != "builtin" or not is_known:
        remedy = "Plugins are never run, so what it generates or changes is unknown."
        raise Failure("not-built", f"it uses the plugin `{kind}`", remedy)
    return kind


def rewritten(body: JsonObject, kind: str, copy: Copy) -> JsonObject:
    for field, use in _FIELDS.get(kind, {}).items():
        body = _rewritten(body, field.casefold().split("."), field, use, copy)
    return body


def _rewritten(value: Json, steps: list[str], field: str, use: Use, copy: Copy) -> Json:
    if not steps:
        if not isinstance(value, str) or not value:
            return value
        if not field.endswith("files.[]"):
            return copy(value, use)
        # A generator's file becomes a key, by default under the file's own name.
        key, is_keyed, path = value.partition("=")
        return f"{key if is_keyed else posixpath.basename(value)}={copy(path or value, use)}"
    step, rest = steps[0], steps[1:]
    if step == "[]" and isinstance(value, list):
        return [_rewritten(item, rest, field, use, copy) for item in value]
    if isinstance(value, dict):
        # Go reads field names in any case.
        return {
            key: _rewritten(child, rest, field, use, copy) if key.casefold() == step else child
            for key, child in value.items()
        }
    return value


def secret_literals(body: JsonObject, kind: str) -> Iterator[bytes]:
    for generator in [body] if kind == "SecretGenerator" else list_at(body, "secretGenerator"):
        yield from (literal.encode() for literal in texts_at(generator, "literals"))
