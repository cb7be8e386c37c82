"""What is certain about an object that holds templates or variables: the text around them."""

from __future__ import annotations

import re

from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import KubeObject, Origin
from vendor_crds.kube.values import Json, JsonObject, list_at, text_at
from vendor_crds.model import unknowns

_ANY = unknowns.marker("template")
# A ResourceSet's and an ApplicationSet's actions, variables, and the markers of unknown values.
_UNCERTAIN = re.compile(
    r"<<.{0,500}?>>|\{\{.{0,500}?\}\}|\$\{.{0,200}?\}|__unknown_\w{0,200}?__", re.DOTALL
)
_ACTION = re.compile(r"<<.{0,2000}?>>", re.DOTALL)
_SILENT_ACTION = re.compile(r"<<-?\s*+(?:(?:if|else|end|range|with)\b|/\*|\$\w*+\s*+:?=)")
_LINE_OF_ACTIONS = re.compile(rf"(?m)^( *+)(?:{_ANY} *+)++$")


def as_glob(text: str) -> str:
    """With `*` for each part that only the cluster knows."""
    return _UNCERTAIN.sub("*", text)


def fixed_folder(path: str) -> str:
    """All of a literal path, or else the folder before its first uncertain part."""
    fixed, *uncertain = re.split(r"[*?\[{]", as_glob(path), maxsplit=1)
    return fixed.rpartition("/")[0] if uncertain else fixed


def is_templated(item: Json) -> bool:
    return "<<" in repr(item)


def is_open(value: Json) -> bool:
    """Whether a template decides which fields this mapping has."""
    keys = value if isinstance(value, dict) else [value or ""]
    return any("*" in as_glob(str(key)) for key in keys)


def templates_of(resource_set: JsonObject) -> list[KubeObject] | None:
    """The outline of each object that a ResourceSet's spec makes. None if that is not certain."""
    holders = (resource_set, *list_at(resource_set, "steps"))
    bodies = [
        item
        for holder in holders
        for item in list_at(holder, "resources")
        if holder is not resource_set or is_templated(item)
    ]
    try:
        for holder in holders:
            text = _as_yaml(text_at(holder, "resourcesTemplate"))
            bodies += filter(None, map(yamlio.load, yamlio.split(text.encode())))
    except Failure:
        return None
    outlines = [KubeObject(body, Origin()) for body in bodies if isinstance(body, dict)]
    is_certain = len(outlines) == len(bodies) and all(map(_has_certain_kind, outlines))
    return outlines if is_certain else None


def _as_yaml(template: str) -> str:
    """An action that writes text becomes a marker. On a line of its own, it may write fields."""
    marked = _ACTION.sub(lambda action: "" if _SILENT_ACTION.match(action[0]) else _ANY, template)
    return _LINE_OF_ACTIONS.sub(lambda line: f"{line[1]}{_ANY}{line.start()}: {_ANY}", marked)


def _has_certain_kind(outline: KubeObject) -> bool:
    header = f"{outline.group} {outline.kind}"
    return bool(outline.kind) and "*" not in as_glob(header) and not is_open(outline.body)
