"""Kubernetes objects in a file, each with the text that it came from."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import FieldPath, Json, JsonObject, map_at, text_at
from vendor_crds.kube.yamlio import Document

CRD_KIND = "CustomResourceDefinition"
CRD_MARK = CRD_KIND.encode()


class Key(NamedTuple):
    """What the API server tells objects apart by."""

    group: str
    kind: str
    namespace: str
    name: str


class Origin(NamedTuple):
    """Where the user can edit an object."""

    file: Path | None = None
    document: Document | None = None
    # Where in the document the object is: an item of a List, or of a ResourceSet.
    position: FieldPath = ()
    # The download or template that holds it. `position` is then the field that refers to that.
    inside: str = ""
    # The checkout's kustomizations that lead to it, outermost first.
    via: tuple[Path, ...] = ()
    # The release of another project that it belongs to, as far as that is known.
    dependency: str = ""
    version: str | None = None

    def at(self, *path: str | int) -> Origin:
        """A field of the object. Inside a download, the field that refers to that stays."""
        return self if self.inside else self._replace(position=(*self.position, *path))

    def line_of(self, *path: str | int) -> int | None:
        """The line of a field, or of its nearest parent that is written out."""
        if self.document is None:
            return None
        text, first = self.document
        full = self.position if self.inside else (*self.position, *path)
        if len(full) == 1 and (
            key := re.search(rb"(?m)^%s:" % re.escape(str(full[0]).encode()), text)
        ):
            return first + text.count(b"\n", 0, key.start())
        if not full:
            return first
        spans = _spans(self.document)
        while full and full not in spans:
            full = full[:-1]
        return first + spans[full].first


@dataclass(frozen=True, eq=False)
class KubeObject:
    body: JsonObject
    origin: Origin

    @property
    def outline(self) -> JsonObject:
        """The body, for all that needs no schema. A stored CRD has this without loading."""
        return self.body

    def differs_from(self, other: KubeObject) -> bool:
        return self is not other and self.body != other.body

    @property
    def file(self) -> Path | None:
        return self.origin.file

    @property
    def document(self) -> Document:
        return self.origin.document or Document(b"")

    @cached_property
    def kind(self) -> str:
        return text_at(self.outline, "kind")

    @property
    def group(self) -> str:
        return text_at(self.outline, "apiVersion").rpartition("/")[0]

    @property
    def version(self) -> str:
        return text_at(self.outline, "apiVersion").rpartition("/")[2]

    @cached_property
    def name(self) -> str:
        return text_at(self.outline, "metadata", "name")

    @cached_property
    def namespace(self) -> str:
        return text_at(self.outline, "metadata", "namespace")

    @cached_property
    def key(self) -> Key:
        # Kustomize may write a namespace into a CRD, which the API server ignores.
        group, kind = self.group, self.kind
        is_crd = (group, kind) == ("apiextensions.k8s.io", CRD_KIND)
        return Key(group, kind, "" if is_crd else self.namespace, self.name)

    @property
    def annotations(self) -> JsonObject:
        return map_at(self.outline, "metadata", "annotations")

    @property
    def marks(self) -> JsonObject:
        """Labels and annotations together; an annotation wins."""
        return map_at(self.outline, "metadata", "labels") | self.annotations

    @property
    def is_crd(self) -> bool:
        return self.key[:2] == ("apiextensions.k8s.io", CRD_KIND)

    @property
    def is_local_config(self) -> bool:
        """Kustomize leaves such an object out."""
        mark = self.annotations.get("config.kubernetes.io/local-config", "false")
        return mark is not False and bool(mark != "false")

    @property
    def label(self) -> str:
        return f"{self.kind} {'/'.join(filter(None, (self.namespace, self.name)))}".strip()

    @property
    def identity(self) -> str:
        """What Kustomize tells objects apart by: `Deployment.apps system/operator`."""
        return self.label.replace(self.kind, f"{self.kind}.{self.group}".rstrip("."), 1)

    def line_of(self, *path: str | int) -> int | None:
        return self.origin.line_of(*path)


_spans = lru_cache(maxsize=4)(yamlio.spans)


def unwrap(value: Json, position: FieldPath = ()) -> Iterator[tuple[Json, FieldPath]]:
    """The members of a `List`, or else the value itself."""
    if text_at(value, "kind").endswith("List") and isinstance(value.get("items", 0), list | None):
        for index, item in enumerate(value["items"] or ()):
            yield from unwrap(item, (*position, "items", index))
    elif value is not None:
        yield value, position


def objects_in(document: Document, file: Path | None = None) -> Iterator[KubeObject]:
    """Values that are not Kubernetes objects are passed over."""
    for value, position in unwrap(yamlio.load(document)):
        if text_at(value, "apiVersion") and text_at(value, "kind"):
            yield KubeObject(value, Origin(file, document, position))


def readable_objects(data: bytes, file: Path | None, *marks: bytes) -> Iterator[KubeObject]:
    """The objects in those documents that parse and that mention one of `marks`, if given."""
    with suppress(Failure):
        for document in yamlio.split(data):
            if not marks or any(mark in document.text for mark in marks):
                with suppress(Failure):
                    yield from objects_in(document, file)
