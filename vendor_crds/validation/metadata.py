"""The rules for `metadata`, which are the same for every kind."""

from __future__ import annotations

import re
from collections.abc import Iterator

from vendor_crds.kube.crd import is_dns_label, is_dns_subdomain
from vendor_crds.kube.values import FieldPath, JsonObject, map_at, text_at, texts_at
from vendor_crds.validation.schema import LIST_TYPE, Violation, brief

_TEXT, _INTEGER, _LIST = ({"type": it} for it in ("string", "integer", "array"))
_TEXT_MAP = {"type": "object", "additionalProperties": _TEXT}
SCHEMA: JsonObject = {
    "type": "object",
    "properties": {
        **dict.fromkeys(("name", "generateName", "namespace", "selfLink", "uid"), _TEXT),
        **dict.fromkeys(("creationTimestamp", "deletionTimestamp", "resourceVersion"), _TEXT),
        **dict.fromkeys(("generation", "deletionGracePeriodSeconds"), _INTEGER),
        **dict.fromkeys(("ownerReferences", "managedFields"), _LIST),
        "labels": _TEXT_MAP,
        "annotations": _TEXT_MAP,
        "finalizers": {"type": "array", "items": _TEXT, LIST_TYPE: "set"},
    },
}
_NAME_PART = re.compile(r"(?=.{1,63}\Z)[A-Za-z0-9](?:[-\w.]*[A-Za-z0-9])?\Z", re.ASCII)
_ANNOTATION_BYTES = 256 * 1024


def violations(
    resource: JsonObject, path: FieldPath, *, is_namespaced: bool
) -> Iterator[Violation]:
    """An embedded resource, which has a `path`, needs no name."""

    def invalid(cause: str, *steps: str) -> Violation:
        return Violation("value-invalid", (*path, *steps), cause, is_ratcheted=False)

    for field in [("apiVersion",), ("kind",)] if path else [("metadata", "name")]:
        if not text_at(resource, *field):
            yield Violation("field-required", (*path, *field), "is required", is_ratcheted=False)
    if text_at(resource, "apiVersion").count("/") > 1:
        yield invalid("is not GROUP/VERSION", "apiVersion")
    name, namespace = (text_at(resource, "metadata", it) for it in ("name", "namespace"))
    if name and not (_is_path_segment(name) if path else is_dns_subdomain(name)):
        yield invalid(f"{brief(name)} is not a valid name", "metadata", "name")
    if namespace and is_namespaced and not is_dns_label(namespace):
        yield invalid(f"{brief(namespace)} is not a DNS label", "metadata", "namespace")
    labels, annotations = (map_at(resource, "metadata", it) for it in ("labels", "annotations"))
    for key, value in labels.items():
        if not _is_qualified(key):
            yield invalid("is not a valid label key", "metadata", "labels", key)
        elif value and isinstance(value, str) and not _NAME_PART.match(value):
            yield invalid(f"{brief(value)} is not a valid label value", "metadata", "labels", key)
    for key in annotations:
        if not _is_qualified(key.lower()):
            yield invalid("is not a valid annotation key", "metadata", "annotations", key)
    if sum(len(f"{key}{value}".encode()) for key, value in annotations.items()) > _ANNOTATION_BYTES:
        yield invalid("must be at most 256 KiB in all", "metadata", "annotations")
    if not all(map(_is_qualified, texts_at(resource, "metadata", "finalizers"))):
        yield invalid("holds a name that is not valid", "metadata", "finalizers")


def _is_path_segment(name: str) -> bool:
    return name not in (".", "..") and "/" not in name and "%" not in name


def _is_qualified(key: str) -> bool:
    prefix, slash, name = key.rpartition("/")
    return _NAME_PART.match(name) is not None and (not slash or is_dns_subdomain(prefix))
