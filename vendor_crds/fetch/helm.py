"""Rendering a chart's CRD templates with the real Helm, away from any cluster."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from vendor_crds import limits, programs
from vendor_crds.fetch.request import Request
from vendor_crds.fetch.unpack import extract
from vendor_crds.findings import Failure, some
from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import CRD_MARK

_ORIGIN = re.compile(rb"# Source: ([^\r\n]*)\r?\n")


def render_crds(files: Mapping[str, bytes], request: Request, timeout: float) -> dict[str, bytes]:
    if not shutil.which("helm"):
        raise Failure(
            "program-missing",
            "the chart's CRDs are templates, and helm is not installed",
            "Put helm on the PATH. Without it, some CRDs would be missing.",
        )
    with tempfile.TemporaryDirectory(prefix="vendor-crds-") as scratch:
        home = Path(scratch)
        # .helmignore was applied when the chart was packed; a folder would apply it again.
        extract(home / "chart", {k: v for k, v in files.items() if k != ".helmignore"})
        argv = ["helm", "template", request.release or "release-name", "./chart", "--include-crds"]
        argv.append(f"--namespace={request.namespace or 'default'}")
        for index, values in enumerate(request.values):
            (home / f"values-{index}.yaml").write_bytes(values)
            argv.append(f"--values=values-{index}.yaml")
        argv += (f"--set={assignment}" for assignment in request.options("set"))
        first, second = (_render(argv, home, timeout) for _ in range(2))
    if unstable := sorted(name for name in first | second if first.get(name) != second.get(name)):
        raise Failure(
            "render-failed",
            f"these CRD templates render differently each time: {some(unstable)}",
            "They probably generate a certificate; give it a fixed value with set= or values=.",
        )
    return first


def _render(argv: list[str], home: Path, timeout: float) -> dict[str, bytes]:
    env = {"PATH": os.environ.get("PATH", ""), "HOME": str(home), "KUBECONFIG": str(home / "none")}
    try:
        result = programs.run(argv, cwd=home, env=env, timeout=timeout)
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
