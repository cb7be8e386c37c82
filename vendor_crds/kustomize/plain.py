"""A plain list of resources, followed without Kustomize.

Kustomize spends seconds on large CRDs only to hand them on unchanged. Wherever it would do more
than that, `needs_kustomize` says so, and the real program decides.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from vendor_crds.artifacts.parsing import Parser, placed
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import CRD_KIND, CRD_MARK, KubeObject, Origin, unwrap
from vendor_crds.kube.values import JsonObject, dig, merged, text_at
from vendor_crds.kube.yamlio import Document
from vendor_crds.kustomize.scratch_copy import Input, ScratchCopy

_CLUSTER_SCOPED = (CRD_KIND, "Namespace", "ClusterRole", "ClusterRoleBinding", "StorageClass")
# Kustomize refuses a key that is no string, and rewrites a bare date as a time.
_ODD_IN_JSON = re.compile(
    r'[{,]"(?:[-+.]?\d[\w.+-]*|true|false|null|~)":'
    r'|[:,\[]"(?:[-+]?\.(?:inf|nan)"|(?!\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")\d{4}-\d\d?-\d)',
    re.IGNORECASE,
)
# Each starts with a fixed character, which makes the search many times faster.
_MAY_BE_ODD = [
    re.compile(rb":(?:(?<=[\d~ ]:)|(?<=(?i:true|null):)|(?<=(?i:false):))[\s,}]"),
    re.compile(rb"-(?<=\d{4}-)\d"),
    re.compile(rb"\.(?i:inf|nan)"),
]
_DECLARES_CRD = re.compile(rb"""kind["']?\s*:\s*["']?""" + CRD_MARK)


class Built(NamedTuple):
    body: JsonObject
    origin: Origin
    # Its YAML: Kustomize's own if that has run, else the document that it is written in.
    text: bytes


def as_written(scratch: ScratchCopy, parser: Parser) -> list[Built]:
    """The objects of every listed document that can be read."""
    built: list[Built] = []
    for text, origin in scratch.inputs.values():
        resource = map(_with_text_annotations, parser.readable_objects(text, origin))
        built += (Built(one.body, one.origin, text) for one in resource if not one.is_local_config)
    return built


def failures(scratch: ScratchCopy, parser: Parser) -> Iterator[Failure]:
    """The faults of the listed files for which Kustomize fails, with their exact places."""
    for document in scratch.inputs.values():
        try:
            value = parser.value(_document(document))
        except Failure as failure:
            yield placed(failure, document.origin)
            continue
        for body, _ in unwrap(value):
            lacking = [path for path in _REQUIRED if not text_at(body, *path)]
            if lacking and body != {}:
                cause = f"not a Kubernetes object: it has no {'.'.join(lacking[0])}"
                remedy = "Correct it, or keep the file out of the build."
                yield placed(Failure("build-failed", cause, remedy), document.origin)


_REQUIRED = (("kind",), ("apiVersion",), ("metadata", "name"))


def duplicate(objects: list[Built]) -> Failure | None:
    seen = set()
    for body, origin, _ in objects:
        resource = KubeObject(body, origin)
        identity = (
            body["apiVersion"],
            resource.kind,
            resource.namespace or "default",
            resource.name,
        )
        if identity in seen:
            cause = f"{resource.label} is in the build twice"
            return placed(Failure("build-failed", cause, "Remove one copy."), origin)
        seen.add(identity)
    return None


def needs_kustomize(scratch: ScratchCopy, parser: Parser, *, is_substituted: bool) -> bool:
    """Call it only when there are no `failures`."""
    if scratch.is_unusual:
        return True
    names = set()
    for document in scratch.inputs.values():
        text, value = document.text, parser.value(_document(document))
        # Substitution edits Kustomize's text, in which quotes and line breaks are its own.
        if is_substituted and has_variables(text):
            return True
        if value in (None, {}):
            continue
        resource = KubeObject(value, document.origin)
        annotations = dig(value, "metadata", "annotations")
        is_plain = annotations is None or (
            isinstance(annotations, dict)
            and all(isinstance(value, str) for value in annotations.values())
            and not any("config.kubernetes.io/" in key for key in annotations)
        )
        if not is_plain or resource.kind.endswith("List") or _is_odd(text, value):
            return True
        # Whether a namespace tells two objects apart depends on their kind.
        namespace = "" if resource.kind in _CLUSTER_SCOPED else resource.namespace or "default"
        if (resource.group, resource.kind, namespace, resource.name) in names:
            return True
        names.add((resource.group, resource.kind, namespace, resource.name))
    return False


def _is_odd(text: bytes, value: JsonObject) -> bool:
    if b"!!" in text or b"\n---" in text or yamlio.is_too_odd_for_kustomize(text):
        return True
    # The text is searched first, since that is cheaper. It may also match inside a description.
    if not any(pattern.search(text) for pattern in _MAY_BE_ODD):
        return False
    return _ODD_IN_JSON.search(json.dumps(value, separators=(",", ":"))) is not None


def declares_crd(text: bytes) -> bool:
    """Judged by the text alone, so a CRD that does not parse counts too."""
    return CRD_MARK in text and _DECLARES_CRD.search(text) is not None


def has_variables(text: bytes) -> bool:
    return b"${" in text or b"$$" in text


def _document(document: Input) -> Document:
    text, origin = document
    return Document(text) if origin.inside or not origin.document else origin.document


def _with_text_annotations(resource: KubeObject) -> KubeObject:
    typed = {
        key: value for key, value in resource.annotations.items() if not isinstance(value, str)
    }
    if not typed:
        return resource
    annotations = {key: json.dumps(value) for key, value in typed.items()}
    return replace(resource, body=merged(resource.body, {"metadata": {"annotations": annotations}}))
