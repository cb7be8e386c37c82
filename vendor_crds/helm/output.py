"""Reading what `helm template` prints."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import CRD_MARK

_HEADER = re.compile(rb"(?m)^---\r?\n# Source: [^/\r\n]*/([^\r\n]*)\r?\n")
_CRDS_FOLDER = re.compile(r"(charts/[^/]+/)*crds/")
_ORIGIN = re.compile(rb"# Source: (?:[^/\r\n]*/)?([^\r\n]*)\r?\n")


class Rendered(NamedTuple):
    """One document of Helm's output."""

    template: str
    text: bytes

    @property
    def is_from_crds_folder(self) -> bool:
        return _CRDS_FOLDER.match(self.template) is not None


def rendered_documents(output: bytes) -> Iterator[Rendered]:
    """Each document with its template. A file in crds/ has one header for all of its documents."""
    _, *parts = _HEADER.split(output)
    for template, text in zip(parts[::2], parts[1::2], strict=True):
        for document in yamlio.split(text):
            yield Rendered(template.decode(errors="replace"), document.text)


def crds_by_template(output: bytes) -> dict[str, bytes]:
    """The text to vendor for each template that yields CRDs. Locks depend on these exact bytes."""
    documents: dict[str, list[bytes]] = {}
    origin = "rendered"
    for document in yamlio.split(output):
        text = document.text
        if header := _ORIGIN.match(text):
            origin, text = header[1].decode(errors="replace"), text[header.end() :]
        if CRD_MARK in text:
            documents.setdefault(origin, []).append(text.strip(b"\r\n") + b"\n")
    return {origin: b"---\n".join(texts) for origin, texts in documents.items()}
