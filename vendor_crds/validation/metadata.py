"""The rules for `metadata`, which are the same for every kind."""

from __future__ import annotations

import re
from collections.abc import Iterator

from vendor_crds.kube.crd import is_dns_label, is_dns_subdomain
from vendor_crds.kube.values import FieldPath, JsonObject, dig, list_at, map_at, text_at, texts_at
from vendor_crds.validation.schema import LIST_KEYS, LIST_TYPE, Violation, brief

_TEXT, _INTEGER, _LIST, _FLAG = (
    {"type": name} for name in ("string", "integer", "array", "boolean")
)
_OWNER_FIELDS = ("apiVersion", "kind", "name", "uid")
_OWNER = {
    "type": "object",
    "properties": dict.fromkeys(_OWNER_FIELDS, _TEXT)
    | dict.fromkeys(("controller", "blockOwnerDeletion"), _FLAG),
}
_TEXT_MAP = {"type": "object", "additionalProperties": _TEXT}
SCHEMA: JsonObject = {
    "type": "object",
    "properties": {
        **dict.fromkeys(("name", "generateName", "namespace", "selfLink", "uid"), _TEXT),
        **dict.fromkeys(("creationTimestamp", "deletionTimestamp", "resourceVersion"), _TEXT),
        **dict.fromkeys(("generation", "deletionGracePeriodSeconds"), _INTEGER),
        "managedFields": _LIST,
        "ownerReferences": _LIST | {"items": _OWNER, LIST_TYPE: "map", LIST_KEYS: ["uid"]},
        "labels": _TEXT_MAP,
        "annotations": _TEXT_MAP,
        "finalizers": {"type": "array", "items": _TEXT, LIST_TYPE: "set"},
    },
}
_NAME_PART = re.compile(r"(?=.{1,63}\Z)[A-Za-z0-9](?:[-\w.]*[A-Za-z0-9])?\Z", re.ASCII)
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)", re.ASCII)
_ANNOTATION_BYTES = 256 * 1024


def violations(
    resource: JsonObject, path: FieldPath, *, is_namespaced: bool
) -> Iterator[Violation]:
    """An embedded resource, which has a `path`, needs no name."""

    def invalid(cause: str, *steps: str | int) -> Violation:
        return Violation("value-invalid", (*path, *steps), cause, is_ratcheted=False)

    for field in [("apiVersion",), ("kind",)] if path else [("metadata", "name")]:
        if not text_at(resource, *field):
            yield Violation("field-required", (*path, *field), "is required", is_ratcheted=False)
    if text_at(resource, "apiVersion").count("/") > 1:
        yield invalid("is not GROUP/VERSION", "apiVersion")
    if path and (kind := text_at(resource, "kind")) and not is_dns_1035_label(kind.lower()):
        yield invalid(f"{brief(kind)} is not a valid kind", "kind")
    about = map_at(resource, "metadata")
    for cause, *steps in _server_fields(about, is_embedded=bool(path)):
        yield invalid(str(cause), "metadata", *steps)
    name, namespace = text_at(about, "name"), text_at(about, "namespace")
    if (prefix := text_at(about, "generateName")) and not _is_prefix(
        prefix, is_embedded=bool(path)
    ):
        yield invalid(f"{brief(prefix)} is not a valid start of a name", "metadata", "generateName")
    if name and not (_is_path_segment(name) if path else is_dns_subdomain(name)):
        yield invalid(f"{brief(name)} is not a valid name", "metadata", "name")
    if namespace and is_namespaced and not is_dns_label(namespace):
        yield invalid(f"{brief(namespace)} is not a DNS label", "metadata", "namespace")
    labels, annotations = map_at(about, "labels"), map_at(about, "annotations")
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
    finalizers = texts_at(about, "finalizers")
    if not all(map(_is_qualified, finalizers)):
        yield invalid("holds a name that is not valid", "metadata", "finalizers")
    if {"orphan", "foregroundDeletion"} <= set(finalizers):
        yield invalid("cannot hold both orphan and foregroundDeletion", "metadata", "finalizers")


def malformed_times(resource: JsonObject, path: FieldPath) -> Iterator[Violation]:
    """In a custom resource's own metadata the server drops them, and refuses them elsewhere."""
    for key in ("creationTimestamp", "deletionTimestamp"):
        value = dig(resource, "metadata", key)
        if isinstance(value, str) and not _TIME.fullmatch(value):
            cause = "is not a time such as 2024-01-31T12:00:00Z"
            yield Violation("value-invalid", (*path, "metadata", key), cause, is_ratcheted=False)


def _server_fields(about: JsonObject, *, is_embedded: bool) -> Iterator[FieldPath]:
    """What a manifest that was saved from a cluster carries along. Each is a cause and a path."""
    if about.get("uid") and not is_embedded:
        yield "belongs to an object that a new cluster does not have; remove it", "uid"
    if about.get("managedFields") is not None and not is_embedded:
        yield "cannot be set under server-side apply; remove it", "managedFields"
    if is_embedded and isinstance(about.get("generation"), int) and about["generation"] < 0:
        yield "must not be negative", "generation"
    owners = list_at(about, "ownerReferences")
    for index, owner in enumerate(owners):
        version = text_at(owner, "apiVersion")
        lacking = [key for key in _OWNER_FIELDS if not text_at(owner, key)]
        if lacking or version.endswith("/") or version.count("/") > 1:
            yield (
                f"needs a valid {' and '.join(lacking or ['apiVersion'])}",
                "ownerReferences",
                index,
            )
        elif (version, owner["kind"]) == ("v1", "Event"):
            yield "names an Event, which cannot own anything", "ownerReferences", index
    if sum(dig(owner, "controller") is True for owner in owners) > 1:
        yield "names more than one controller", "ownerReferences"


def is_dns_1035_label(name: str) -> bool:
    return is_dns_label(name) and not name[0].isdigit()


def _is_prefix(prefix: str, *, is_embedded: bool) -> bool:
    if is_embedded:
        return _is_path_segment(f"{prefix}a")
    return is_dns_subdomain(re.sub(r".-\Z", "a", prefix))


def _is_path_segment(name: str) -> bool:
    return name not in (".", "..") and "/" not in name and "%" not in name


def _is_qualified(key: str) -> bool:
    prefix, slash, name = key.rpartition("/")
    return _NAME_PART.match(name) is not None and (not slash or is_dns_subdomain(prefix))
