"""Label selectors, and the `target` with which Kustomize and Flux pick objects."""

from __future__ import annotations

import re

from vendor_crds.kube import patterns
from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import Json, JsonObject, list_at, map_at, text_at, texts_at

_REQUIREMENT = re.compile(
    r"(?P<absent>!?)\s*+(?P<key>[\w./-]++)\s*+"
    r"(?:(?P<operator>!=|==?|in\b|notin\b)\s*+(?:\((?P<values>[^()]*+)\)|(?P<value>[\w.-]*+)))?"
)


def selects(selector: Json, labels: JsonObject) -> bool:
    """`selector` has `matchLabels` and `matchExpressions`."""
    return all(
        labels.get(key) == value for key, value in map_at(selector, "matchLabels").items()
    ) and all(
        _meets(labels, text_at(one, "key"), text_at(one, "operator"), texts_at(one, "values"))
        for one in list_at(selector, "matchExpressions")
    )


def is_target(target: Json, one: KubeObject) -> bool:
    labels = map_at(one.body, "metadata", "labels")
    return (
        all(
            is_named(target, field, getattr(one, field))
            for field in ("group", "version", "kind", "name", "namespace")
        )
        and _selects_as_text(text_at(target, "labelSelector"), labels)
        and _selects_as_text(text_at(target, "annotationSelector"), one.annotations)
    )


def is_named(target: Json, field: str, text: str) -> bool:
    """Each such field of a target is a regular expression."""
    pattern = text_at(target, field)
    regex = patterns.compiled(pattern) if pattern else None
    return regex is None or regex.fullmatch(text) is not None


def _selects_as_text(selector: str, labels: JsonObject) -> bool:
    for match in _REQUIREMENT.finditer(selector):
        operator = "DoesNotExist" if match["absent"] else "Exists"
        if match["operator"]:
            operator = "NotIn" if match["operator"] in ("!=", "notin") else "In"
        values = [value.strip() for value in (match["values"] or match["value"] or "").split(",")]
        if not _meets(labels, match["key"], operator, values):
            return False
    return True


def _meets(labels: JsonObject, key: str, operator: str, values: list[str]) -> bool:
    is_there = (
        key in labels if operator.endswith(("Exists", "Exist")) else labels.get(key) in values
    )
    return is_there != (operator in ("NotIn", "DoesNotExist"))
