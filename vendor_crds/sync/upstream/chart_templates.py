"""The CRDs in a chart's templates, which have to render the same every time to be vendored."""

from __future__ import annotations

import re
import shutil
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from vendor_crds.charts import helm
from vendor_crds.fetch.unpack import extract
from vendor_crds.findings import Failure, some
from vendor_crds.sources.request import Request

_READS_CLOCK = re.compile(rb"\{\{[^}]{0,200}[ (]now\b")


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
        packed = {name: content for name, content in files.items() if name != ".helmignore"}
        extract(home / "chart", packed)
        flags = [f"--set={assignment}" for assignment in request.options("set")]
        for index, values in enumerate(request.values):
            (home / f"values-{index}.yaml").write_bytes(values)
            flags.append(f"--values=values-{index}.yaml")

        def render(release: str, namespace: str, zone: str = "UTC") -> dict[str, bytes]:
            where = [
                request.release or release,
                "./chart",
                f"--namespace={request.namespace or namespace}",
            ]
            return helm.crd_templates(
                ["helm", "template", *where, "--include-crds", *flags], home, zone, timeout
            )

        first = render("release-name", "default")
        # To expose a template that reads the clock, render again a second later, in a time zone
        # where it is another day.
        if any(_READS_CLOCK.search(text) for text in files.values()):
            time.sleep(1)
        zone = "Etc/GMT+12" if time.gmtime().tm_hour < 11 else "Etc/GMT-14"
        if unstable := _differing(first, render("release-name", "default", zone)):
            cause = f"these CRD templates render differently each time: {unstable}"
            remedy = "They hold a new certificate or the time; fix that value with set= or values=."
            raise Failure("render-failed", cause, remedy)
        is_guess = request.follows_release and not (request.release and request.namespace)
        if is_guess and (dependent := _differing(first, render("another", "another"))):
            cause = f"the release's name or namespace is unknown, and is used in {dependent}"
            raise Failure("render-failed", cause, "Give them with release= and namespace=.")
    return first


def _differing(left: Mapping[str, bytes], right: Mapping[str, bytes]) -> str:
    return some(sorted(name for name in {*left, *right} if left.get(name) != right.get(name)))
