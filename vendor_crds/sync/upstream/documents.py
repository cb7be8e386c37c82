"""Verifying that a download is Kubernetes objects, and parsing it into them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from vendor_crds import limits
from vendor_crds.files.digest import sha256
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.objects import (
    CRD_MARK,
    KubeObject,
    Origin,
    objects_in,
    readable_objects,
    unwrap,
)
from vendor_crds.kube.values import FieldPath, Json, text_at
from vendor_crds.sources.lock import with_lf

_HTML = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype|html|head|body|\?xml|!--)", re.IGNORECASE)
_CHECK_ADDRESS = "Check that the address is the raw file, and that upstream publishes it whole."


class Manifest(NamedTuple):
    """One object as text. Its parsed form is not kept, since that is ten times the size."""

    identity: str
    kind: str
    namespace: str
    name: str
    text: bytes
    # The served versions, for a CRD.
    served: tuple[str, ...] | None = None
    # Why a CRD cannot be vendored. That matters only if no filter drops it.
    defect: str = ""
    had_hooks: bool = False
    # Upstream's file or template that holds it.
    origin: str = ""

    @property
    def is_crd(self) -> bool:
        return self.served is not None


def parse(data: bytes, origin: str = "", drop_hooks: bool = False) -> list[Manifest]:
    """Every object in a download. `origin` names the text in messages, if it is one of several."""
    what = origin or "the download"
    if _HTML.match(data):
        raise Failure("content-invalid", f"{what} is an HTML page, not YAML", _CHECK_ADDRESS)
    try:
        manifests = [
            _manifest(item, drop_hooks) for item in islice(_objects(data), limits.OBJECTS + 1)
        ]
    except Failure as failure:
        finding = failure.finding
        rule = finding.rule if finding.rule == "limit-exceeded" else "content-invalid"
        place = f"{what}, line {finding.line}" if finding.line else what
        raise Failure(rule, f"{place}: {finding.cause}", _CHECK_ADDRESS) from None
    if len(manifests) > limits.OBJECTS:
        cause = f"{what} holds more than the limit of {limits.OBJECTS:,} objects"
        raise Failure("limit-exceeded", cause, _CHECK_ADDRESS)
    if not manifests:
        raise Failure("content-invalid", f"{what} is empty: it holds no object", _CHECK_ADDRESS)
    return manifests


def served_versions(content: bytes, path: Path) -> dict[str, Sequence[str]]:
    """The CRDs in a vendored file, each with its served versions. Broken documents are skipped."""
    objects = readable_objects(content, path, CRD_MARK)
    return {item.name: Crd(item).served for item in objects if item.is_crd}


def fingerprints(content: bytes) -> Iterator[str]:
    """The digest of each object in a vendored file, in every form that a download may give it."""
    with suppress(Failure):
        for document in yamlio.split(content):
            texts = [document.text, with_lf(document.text)]
            may_be_list = document.text.startswith(b"items:") or b"\nitems:" in document.text
            if may_be_list or document.text.lstrip().startswith(b"{"):
                texts += (yamlio.dump(item.body) for item in objects_in(document))
            yield from (sha256(text.strip()) for text in texts)


def _objects(data: bytes) -> Iterator[KubeObject]:
    for document in yamlio.split(data):
        for value, position in unwrap(yamlio.load(document)):
            if value == {}:
                continue
            if problem := _why_no_object(value):
                cause = f"not a Kubernetes object: {problem}"
                raise Failure("content-invalid", cause, line=document.line)
            yield KubeObject(value, Origin(None, document, position))


def _why_no_object(value: Json) -> str:
    if not isinstance(value, dict):
        return f"it reads `{str(value)[:60]}`"
    for path in (("apiVersion",), ("kind",), ("metadata", "name")):
        if not text_at(value, *path):
            return f"it has no {'.'.join(path)}"
    if value["apiVersion"].startswith("kustomize.config.k8s.io/"):
        return "it is a kustomization"
    return ""


def _manifest(item: KubeObject, drop_hooks: bool) -> Manifest:
    hooks = [key for key in item.annotations if drop_hooks and key.startswith("helm.sh/hook")]
    if hooks:
        text = _without_annotations(item, hooks)
    elif item.origin.position or yamlio.is_too_odd_for_kustomize(item.document.text):
        text = yamlio.dump(item.body)  # An item of a List has no text of its own.
    else:
        text = item.document.text
    manifest = Manifest(item.identity, item.kind, item.namespace, item.name, text)
    if not item.is_crd:
        return manifest
    crd = Crd(item)
    return manifest._replace(
        served=tuple(crd.served), defect=next(crd.gaps(), ""), had_hooks=bool(hooks)
    )


def _without_annotations(item: KubeObject, keys: list[str]) -> bytes:
    """The object's text without these annotations' lines. Every other byte stays upstream's."""
    kept = {key: value for key, value in item.annotations.items() if key not in keys}
    metadata = {**item.body["metadata"], "annotations": kept}
    dropped: list[FieldPath] = [("metadata", "annotations", key) for key in keys]
    if not kept:
        del metadata["annotations"]
        dropped = [("metadata", "annotations")]
    wanted = {**item.body, "metadata": metadata}
    spans = yamlio.spans(item.document)
    places = [spans[path] for path in dropped if path in spans]
    numbers = {number for first, last in places for number in range(first, last + 1)}
    lines = item.document.text.splitlines(keepends=True)
    text = b"".join(line for number, line in enumerate(lines) if number not in numbers)
    try:
        exact = yamlio.load(yamlio.Document(text)) == wanted
    except Failure:
        exact = False
    return text if exact else yamlio.dump(wanted)
