"""An ArtifactGenerator with a `pathPattern` makes its artifacts once for each matching folder."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from vendor_crds.artifacts.artifact import Artifact
from vendor_crds.controllers.templates import fixed_folder
from vendor_crds.findings import Failure
from vendor_crds.kube.values import JsonObject, list_at, text_at

_CAPTURE = re.compile(r"\{(\w+)\}")
_WILDCARD = re.compile(r"[{*?\[]")


def alias_of(spec: JsonObject) -> str:
    return text_at(spec, "pathPattern").removeprefix("@").partition("/")[0]


def artifacts(spec: JsonObject, source: Artifact) -> Iterator[JsonObject]:
    """The items of `spec.artifacts`, filled in for each folder of the source that matches."""
    pattern = text_at(spec, "pathPattern")
    steps = pattern.strip("/").split("/")[1:]
    if any(_WILDCARD.search(step) and not _CAPTURE.fullmatch(step) for step in steps):
        remedy = "Let each capture stand for a whole folder, or accept the gap in vendor-crds.toml."
        raise Failure("not-built", f"vendor-crds cannot follow the pattern `{pattern}`", remedy)
    paths = (name.split("/") for name in source.below(fixed_folder("/".join(steps))))
    for folder in sorted({tuple(path[: len(steps)]) for path in paths if len(path) > len(steps)}):
        pairs = list(zip(steps, folder, strict=True))
        if all(step == name or _CAPTURE.fullmatch(step) for step, name in pairs):
            captures = {step: name for step, name in pairs if _CAPTURE.fullmatch(step)}
            yield from (_filled(item, captures) for item in list_at(spec, "artifacts"))


def _filled(item: JsonObject, captures: dict[str, str]) -> JsonObject:
    def value(capture: re.Match[str]) -> str:
        return json.dumps(captures.get(capture[0], capture[0]))[1:-1]

    filled: JsonObject = json.loads(_CAPTURE.sub(value, json.dumps(item)))
    return filled
