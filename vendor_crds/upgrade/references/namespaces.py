"""The namespaces in which an object, or what it generates, turns up."""

from __future__ import annotations

import re
from collections.abc import Iterator

from vendor_crds.kube.values import as_text, dig, map_at, text_at, texts_at
from vendor_crds.model.resources import Resource
from vendor_crds.upgrade.references.workloads import namespace_of

_REFLECTOR = "reflector.v1.k8s.emberstack.com/reflection"
_REPLICATOR = "replicator.v1.mittwald.de/replicate-to"
_ANY_BY_LABELS = ("kubed.appscode.com/sync", f"{_REPLICATOR}-matching")
# Where a generator has the annotations for its Secret.
_TEMPLATES = (("secretTemplate",), ("template", "metadata"), ("target", "template", "metadata"))
# The fields with which a generator writes to another namespace than its own.
_ELSEWHERE = (
    ("managedSecret", "namespace"),
    ("managedSecretReference", "secretNamespace"),
    ("writeConnectionSecretToRef", "namespace"),
)
_PATTERN = re.compile(r"[^\w-].*")


def namespaces_of(resource: Resource) -> Iterator[str]:
    """`*` in one is any text. A selector is taken to match every namespace."""
    spec = map_at(resource.body, "spec")
    if resource.kind in ("ClusterExternalSecret", "Bundle"):
        has_selector = spec.get("namespaceSelector") or spec.get("namespaceSelectors")
        yield from (not has_selector and texts_at(spec, "namespaces")) or ["*"]
        return
    elsewhere = (text_at(spec, *path) for path in _ELSEWHERE)
    yield next(filter(None, elsewhere), namespace_of(resource) or "*")
    marks = dict(resource.annotations)
    for path in _TEMPLATES:
        marks |= map_at(spec, *path, "annotations")
    if any(key in marks for key in _ANY_BY_LABELS):
        yield "*"
    if _REPLICATOR in marks:
        yield from _listed(as_text(marks[_REPLICATOR]))
    switches = (dig(marks, f"{_REFLECTOR}-{switch}") for switch in ("allowed", "auto-enabled"))
    if all(as_text(switch).lower() == "true" for switch in switches):
        lists = (
            text_at(marks, f"{_REFLECTOR}-{which}-namespaces") for which in ("auto", "allowed")
        )
        yield from _listed(next(filter(None, lists), "*"))


def _listed(patterns: str) -> Iterator[str]:
    """Of each regular expression, only the plain text at its start is held to."""
    for pattern in patterns.replace("|", ",").split(","):
        yield _PATTERN.sub("*", pattern.strip(" ^$()"))
