"""One Kustomize patch: which objects it selects, and what it makes of them."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from vendor_crds.kube import patterns
from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import Json, JsonObject, dig, map_at, text_at

_GONE = object()
_SELECTOR_TERM = re.compile(r"(!?)\s*([\w./-]+)\s*(?:(!=|==?|notin\b|in\b)\s*(\([^)]*\)|[^,]*))?")


class Patch(NamedTuple):
    target: JsonObject
    # A strategic merge patch, or a list of JSON patch operations.
    body: Json

    def _wanted(self, key: str) -> str:
        own = {"kind": text_at(self.body, "kind"), "name": text_at(self.body, "metadata", "name")}
        return text_at(self.target, key) if self.target else re.escape(own.get(key, ""))

    def _fits(self, key: str, candidates: Collection[str]) -> bool:
        expression = (wanted := self._wanted(key)) and patterns.compiled(wanted)
        return not expression or any(map(expression.fullmatch, candidates))

    def may_select(self, kind: str) -> bool:
        return self._wanted("kind") == kind or self._fits("kind", [kind])

    def selects(
        self, found: KubeObject, names: Collection[str], namespaces: Collection[str]
    ) -> bool:
        """A patch may use any name or namespace that the object has had so far."""
        facts = {"name": names, "group": [found.group], "version": [found.version]}
        if any(namespaces):
            facts["namespace"] = namespaces
        marks = (
            (text_at(self.target, f"{it}Selector"), map_at(found.body, "metadata", f"{it}s"))
            for it in ("label", "annotation")
        )
        return (
            self.may_select(found.kind)
            and all(self._fits(key, candidates) for key, candidates in facts.items())
            and all(_selector_matches(*pair) for pair in marks)
        )

    @property
    def only_marks(self) -> bool:
        """It changes nothing but metadata."""
        if isinstance(self.body, list):
            return all(text_at(it, "path").startswith("/metadata/") for it in self.body)
        return map_at(self.body).keys() <= {"apiVersion", "kind", "metadata"}

    def applied_to(self, body: JsonObject) -> JsonObject | None:
        """None when it deletes the object. Lists are replaced, as they are in custom kinds."""
        if isinstance(self.body, dict):
            changes = {k: v for k, v in self.body.items() if k not in ("apiVersion", "kind")}
            marks = map_at(changes, "metadata").items()
            changes["metadata"] = {k: v for k, v in marks if k not in ("name", "namespace")}
            result = _merged(body, changes)
            return None if result is _GONE else result
        for operation in self.body if isinstance(self.body, list) else ():
            with suppress(LookupError, ValueError):  # Kustomize would fail, and say why.
                body = map_at(_operated(body, operation)) or body
        return body


def _selector_matches(selector: str, marks: JsonObject) -> bool:
    for negation, key, operator, values in _SELECTOR_TERM.findall(selector):
        holds = marks.get(key) in re.findall(r"[\w./-]+", values) if operator else key in marks
        if holds == bool(negation or operator in ("!=", "notin")):
            return False
    return True


def _merged(value: Json, change: Json) -> Json:
    if change is None or dig(change, "$patch") == "delete":
        return _GONE
    if isinstance(change, list):
        return [item for item in change if dig(item, "$patch") is None]
    if not isinstance(change, dict):
        return change
    result = {} if change.get("$patch") == "replace" else dict(map_at(value))
    result |= {key: _merged(result.get(key), it) for key, it in change.items() if key != "$patch"}
    return {key: it for key, it in result.items() if it is not _GONE}


def _steps(pointer: str) -> list[str]:
    return [it.replace("~1", "/").replace("~0", "~") for it in pointer.split("/")[1:]]


def _operated(body: JsonObject, operation: Json) -> Json:
    verb, value = text_at(operation, "op"), dig(operation, "value")
    if verb in ("copy", "move"):
        source, value = _steps(text_at(operation, "from")), body
        for step in source:
            value = value[int(step)] if isinstance(value, list) else map_at(value)[step]
        body = _edited(body, source, _GONE, "remove") if verb == "move" else body
    if verb == "test":
        return body
    return _edited(
        body, _steps(text_at(operation, "path")), _GONE if verb == "remove" else value, verb
    )


def _edited(parent: Json, steps: Sequence[str], value: Json, verb: str) -> Json:
    """A copy with `value` at `steps`. The verb `overwrite` also takes `*` for every item."""
    if not steps:
        return value
    step, rest = steps[0], steps[1:]
    if not isinstance(parent, list):
        child = _edited(map_at(parent).get(step), rest, value, verb)
        return {key: it for key, it in {**map_at(parent), step: child}.items() if it is not _GONE}
    if verb == "overwrite" and not step.isdigit():
        return [_edited(item, rest, value, verb) for item in parent]
    items, index = list(parent), len(parent) if step == "-" else int(step)
    if not rest and verb in ("add", "copy", "move"):
        items.insert(index, value)
    else:
        items[index] = _edited(items[index], rest, value, verb)
    return [item for item in items if item is not _GONE]
