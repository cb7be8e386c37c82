"""Rendering a chart with the real Helm, away from any cluster and any network."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

from vendor_crds.fetch.network import Network
from vendor_crds.fetch.unpack import Budget
from vendor_crds.files.cache import Cache
from vendor_crds.findings import Failure
from vendor_crds.helm import chart_files
from vendor_crds.helm.traits import Traits, traits_of
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import JsonObject
from vendor_crds.programs.answers import Programs
from vendor_crds.programs.sandbox import SCRATCH, values_flag

_HEADER = re.compile(rb"(?m)^---\r?\n# Source: [^/\r\n]*/([^\r\n]*)\r?\n")
_CRDS_FOLDER = re.compile(r"(charts/[^/]+/)*crds/")
_HINTS = ("Use --debug flag", "level=", "coalesce.go", "WARNING")
# Helm reads JSON as YAML, which refuses these characters or takes them for line breaks.
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class Chart(NamedTuple):
    # A digest of its files, which are read only when Helm has to run.
    digest: str
    files: Callable[[], Mapping[str, bytes]]
    traits: Traits


class Rendered(NamedTuple):
    """One document of Helm's output."""

    template: str
    text: bytes

    @property
    def is_from_crds_folder(self) -> bool:
        return _CRDS_FOLDER.match(self.template) is not None


class Helm:
    def __init__(self, programs: Programs, cache: Cache, network: Network) -> None:
        self._programs = programs
        self._cache = cache
        self._once = network.once

    @cached_property
    def _program(self) -> str | None:
        return shutil.which("helm")

    def require(self) -> str:
        if self._program is None:
            raise Failure(
                "program-missing", "only Helm can render a chart", "Put helm on the PATH."
            )
        return self._program

    def packaged(self, package: bytes) -> Chart:
        return self.chart(
            sha256(package).hexdigest(), lambda: chart_files.unpacked(package, Budget())
        )

    def chart(self, digest: str, read: Callable[[], Mapping[str, bytes]]) -> Chart:
        def files() -> Mapping[str, bytes]:
            return self._once(
                ("chart files", digest),
                lambda: chart_files.with_subcharts_unpacked(read(), Budget()),
            )

        def traits() -> Traits:
            key = f"{digest} {Traits._fields}"
            if cached := self._cache.get("chart traits", key):
                return Traits(*json.loads(cached))
            found = traits_of(files())
            self._cache.put("chart traits", key, json.dumps(found).encode())
            return found

        return Chart(digest, files, self._once(("chart traits", digest), traits))

    def template(
        self,
        chart: Chart,
        name: str,
        values: JsonObject,
        flags: Sequence[str],
        *,
        with_schemas: bool,
    ) -> list[Rendered]:
        given = _as_json(values)

        def files() -> dict[str, bytes]:
            confined = chart_files.confined(chart.files(), with_schemas=with_schemas)
            return {f"chart/{path}": content for path, content in confined} | {"values.json": given}

        options = ["--include-crds", "--skip-tests", values_flag("values.json"), *flags]
        argv = [self.require(), "template", *options, "--", name, f"{SCRATCH}/chart"]
        inputs = f"{chart.digest} {with_schemas} {sha256(given).hexdigest()}"
        result = self._programs.run(argv, inputs, files)
        if result.status:
            lines = (line for line in result.errors.splitlines() if not line.startswith(_HINTS))
            error = "\n".join(filter(None, lines)).removeprefix("Error: ")
            remedy = "Correct the release's values; the chart's release notes may say how."
            raise Failure("build-failed", f"Helm failed: {error}", remedy)
        return self._once(("rendered", *argv, inputs), lambda: list(_documents(result.output)))


def _as_json(values: JsonObject) -> bytes:
    text = json.dumps(values, sort_keys=True, ensure_ascii=False)
    return _NOT_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode(errors="replace")


def _documents(output: bytes) -> Iterator[Rendered]:
    """A file in crds/ has one header, however many `---` lines follow it."""
    _, *parts = _HEADER.split(output)
    for template, text in zip(parts[::2], parts[1::2], strict=True):
        for document in yamlio.split(text):
            yield Rendered(template.decode(errors="replace"), document.text)
