"""Parsing each YAML document once, however many builds, revisions and runs meet it."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterator
from hashlib import sha256

from vendor_crds.files.cache import Cache
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import KubeObject, Origin, unwrap
from vendor_crds.kube.values import Json, text_at
from vendor_crds.kube.yamlio import Document
from vendor_crds.limits import OurLimit

# Reading JSON back is twenty times faster than parsing YAML. Below this size, the disk is slower.
_WORTH_CACHING = 16 * 1024


class Parser:
    """Parses YAML documents. Callers share the values, so they must not change them."""

    def __init__(self, cache: Cache | None) -> None:
        self._cache = cache
        self._values: dict[tuple[bytes, bool], Json] = {}
        self._parsing = threading.Lock()

    def value(self, document: Document, *, as_helm: bool = False) -> Json:
        """`as_helm` reads YAML 1.1, and lets the last of two equal keys win."""
        key = (document.text, as_helm)
        # Base and head meet the same documents at the same time, and Python parses one at a time.
        with self._parsing:
            if key not in self._values:
                self._values[key] = self._load(document, as_helm)
        return self._values[key]

    def objects(self, text: bytes, origin: Origin) -> Iterator[KubeObject]:
        """The objects in one document. A failure is placed at `origin`."""
        is_written = origin.document is not None and not origin.inside
        try:
            value = self.value(
                origin.document if origin.document and is_written else Document(text)
            )
        except Failure as failure:
            raise placed(failure, origin) from None
        for body, position in unwrap(value):
            if text_at(body, "apiVersion") and text_at(body, "kind"):
                yield KubeObject(body, origin.at(*position))

    def readable_objects(self, text: bytes, origin: Origin) -> list[KubeObject]:
        try:
            return list(self.objects(text, origin))
        except Failure:
            return []

    def _load(self, document: Document, as_helm: bool) -> Json:
        if self._cache is None or len(document.text) < _WORTH_CACHING:
            return yamlio.load(document, repeats=as_helm, yaml_1_1=as_helm)
        key = f"{as_helm} {sha256(document.text).hexdigest()}"
        if cached := self._cache.get("parsed", key):
            return json.loads(cached)
        value = yamlio.load(document, repeats=as_helm, yaml_1_1=as_helm)
        self._cache.put("parsed", key, json.dumps(value, separators=(",", ":")).encode())
        return value


def placed(failure: Failure, origin: Origin) -> Failure:
    """Give a failure that has no place yet the one that the user can edit."""
    finding = failure.finding
    if finding.file is not None:
        return failure
    cause, line = finding.cause, finding.line
    if origin.inside:
        place = f"{origin.inside}, line {line}" if line else origin.inside
        cause, line = f"{place}: {cause}", None
    kind = OurLimit if isinstance(failure, OurLimit) else Failure
    return kind(finding.rule, cause, finding.remedy, origin.file, line or origin.line_of())
