"""Rendering a chart with the real Helm, away from any cluster and any network."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple

from vendor_crds.fetch.unpack import Budget
from vendor_crds.files.once import Once
from vendor_crds.findings import Failure
from vendor_crds.helm import chart_files
from vendor_crds.helm.output import Rendered, rendered_documents
from vendor_crds.helm.traits import Traits, traits_of
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import Json, JsonObject, map_at
from vendor_crds.kube.values import digest as digest_of
from vendor_crds.programs.answers import Programs, Refusal
from vendor_crds.programs.program import HELM
from vendor_crds.programs.sandbox import SCRATCH, values_flag

if TYPE_CHECKING:
    from vendor_crds.files.cache import Cache

__all__ = ["Chart", "Helm", "Rendered"]

_RENDERED = re.compile(r"(?:charts/.+/)?(?:templates|crds)/")
_HINTS = ("Use --debug flag", "level=", "coalesce.go", "WARNING")
# Helm reads JSON as YAML, which refuses these characters or takes them for line breaks.
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class Chart(NamedTuple):
    # A digest of its files, which are read only when Helm has to run.
    digest: str
    files: Callable[[], Mapping[str, bytes]]
    traits: Traits

    def edited(
        self, change: Json, edit: Callable[[Mapping[str, bytes]], Mapping[str, bytes]]
    ) -> Chart:
        """For an edit that leaves its traits as they are. `change` stands for it in the digest."""
        return Chart(digest_of(self.digest, change), cache(lambda: edit(self.files())), self.traits)


class Helm:
    def __init__(self, programs: Programs, cache: Cache | None) -> None:
        self._programs = programs
        self._cache = cache
        self._once = Once()

    def require(self) -> None:
        """Raise a `Failure` if Helm cannot be had."""
        self._programs.locate(HELM)

    def packaged(self, package: bytes) -> Chart:
        return self.chart(
            sha256(package).hexdigest(), lambda: chart_files.unpacked(package, Budget())
        )

    def chart(self, digest: str, read: Callable[[], Mapping[str, bytes]]) -> Chart:
        """The chart whose files `read` gives. `digest` has to stand for all of them."""

        def files() -> Mapping[str, bytes]:
            return self._once(
                ("files", digest), lambda: chart_files.with_subcharts_unpacked(read(), Budget())
            )

        def recall_traits() -> Traits:
            if self._cache and (cached := self._cache.get("chart traits", digest)):
                return Traits(*json.loads(cached))
            traits = traits_of(files())
            if self._cache:
                self._cache.put("chart traits", digest, json.dumps(traits).encode())
            return traits

        return Chart(digest, files, self._once(("traits", digest), recall_traits))

    def template(
        self,
        chart: Chart,
        name: str,
        values: JsonObject,
        flags: Sequence[str],
        *,
        with_schemas: bool,
    ) -> list[Rendered]:
        """The documents of a release."""
        unambiguous = chart.edited("no source comments", chart_files.without_source_comments)
        output = self.run(unambiguous, name, [_as_json(values)], flags, with_schemas=with_schemas)
        return self._once(("documents", output), lambda: list(rendered_documents(output)))

    def all_values(self, chart: Chart, values: JsonObject, flags: Sequence[str]) -> JsonObject:
        """`.Values` as its templates see it, with the defaults of the chart and its subcharts."""
        printer = {"templates/values.yaml": b"values: {{ toJson .Values | quote }}"}

        def only_printer(files: Mapping[str, bytes]) -> dict[str, bytes]:
            return {
                name: text for name, text in files.items() if not _RENDERED.match(name)
            } | printer

        output = self.run(
            chart.edited("values", only_printer),
            "values",
            [_as_json(values)],
            flags,
            with_schemas=False,
        )
        return map_at(json.loads(yamlio.load_first(output)["values"]))

    def run(
        self,
        chart: Chart,
        name: str,
        values_files: Sequence[bytes],
        flags: Sequence[str],
        *,
        with_schemas: bool = True,
        time_zone: str = "UTC",
    ) -> bytes:
        """What `helm template --include-crds` prints. Helm's refusal is a `build-failed`."""
        values = {f"values-{number}.yaml": text for number, text in enumerate(values_files)}

        def files() -> dict[str, bytes]:
            confined = chart_files.with_local_schemas(chart.files(), keep=with_schemas)
            return {f"chart/{path}": content for path, content in confined.items()} | values

        options = ["--include-crds", *map(values_flag, values), *flags]
        arguments = ["template", *options, "--", name, f"{SCRATCH}/chart"]
        digests = [sha256(text).hexdigest() for text in values_files]
        digest = f"{chart.digest} {with_schemas} {digests}"
        answer = self._programs.run(HELM, arguments, digest, files, time_zone)
        if isinstance(answer, Refusal):
            lines = (line for line in answer.errors.splitlines() if not line.startswith(_HINTS))
            error = "\n".join(filter(None, lines)).removeprefix(HELM.error_prefix)
            remedy = "Correct the release's values; the chart's release notes may say how."
            raise Failure("build-failed", f"Helm failed: {error}", remedy)
        return answer


def _as_json(values: JsonObject) -> bytes:
    text = json.dumps(values, sort_keys=True, ensure_ascii=False)
    return _NOT_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode(errors="replace")
