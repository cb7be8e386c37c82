"""Picking the CRDs out of what `helm template` prints."""

from __future__ import annotations

import re

from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import CRD_MARK

_ORIGIN = re.compile(rb"# Source: (?:[^/\r\n]*/)?([^\r\n]*)\r?\n")


def crds_by_template(output: bytes) -> dict[str, bytes]:
    documents: dict[str, list[bytes]] = {}
    origin = "rendered"
    for document in yamlio.split(output):
        text = document.text
        if header := _ORIGIN.match(text):
            origin, text = header[1].decode(errors="replace"), text[header.end() :]
        if CRD_MARK in text:
            documents.setdefault(origin, []).append(text.strip(b"\r\n") + b"\n")
    return {origin: b"---\n".join(texts) for origin, texts in documents.items()}
