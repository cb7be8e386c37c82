"""Rendering a chart's CRD templates with the real Helm, away from any cluster."""

from __future__ import annotations

import os
import re
from pathlib import Path

from vendor_crds import limits, programs
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import CRD_MARK

_ORIGIN = re.compile(rb"# Source: (?:[^/\r\n]*/)?([^\r\n]*)\r?\n")


def crd_templates(argv: list[str], home: Path, zone: str, timeout: float) -> dict[str, bytes]:
    """Run `helm template` in the time zone `zone`. Returns the CRDs by their template's name."""
    env = {"PATH": os.environ.get("PATH", ""), "HOME": str(home), "KUBECONFIG": str(home / "none")}
    try:
        result = programs.run(argv, cwd=home, env=env | {"TZ": zone}, timeout=timeout)
    except TimeoutError as error:
        raise Failure("render-failed", str(error), "Raise --timeout.") from None
    if result.status:
        remedy = "Give the values that the chart needs with set= or values=."
        raise Failure("render-failed", f"helm template failed:\n{result.errors}", remedy)
    if len(result.output) > limits.UNPACKED_BYTES:
        raise limits.too_large("the rendered chart", limits.UNPACKED_BYTES)
    documents: dict[str, list[bytes]] = {}
    origin = "rendered"
    for document in yamlio.split(result.output):
        text = document.text
        if header := _ORIGIN.match(text):
            origin, text = header[1].decode(errors="replace"), text[header.end() :]
        if CRD_MARK in text:
            documents.setdefault(origin, []).append(text.strip(b"\r\n") + b"\n")
    return {origin: b"---\n".join(texts) for origin, texts in documents.items()}
