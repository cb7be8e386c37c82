"""A chart's subcharts, and which of them its values enable. Helm's rules, without Helm."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from vendor_crds.fetch.unpack import Budget, unpack
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import (
    Json,
    JsonObject,
    dig,
    list_at,
    map_at,
    merged,
    text_at,
    texts_at,
)

_DEEPEST = 20


class Chart(NamedTuple):
    name: str
    files: Mapping[str, bytes]
    values: JsonObject
    dependencies: list[Json]
    subcharts: list[Chart]

    def children(self) -> Iterator[tuple[str, Chart | None, Json]]:
        """Each subchart under its alias, with its entry in `dependencies`, if it has one."""
        packed = {subchart.name: subchart for subchart in self.subcharts}
        for dependency in self.dependencies:
            name = text_at(dependency, "name")
            yield text_at(dependency, "alias") or name, packed.get(name), dependency
        declared = {text_at(dependency, "name") for dependency in self.dependencies}
        yield from ((name, packed[name], None) for name in packed if name not in declared)

    def effective_values(self, overrides: JsonObject) -> JsonObject:
        values = merged(self.values, overrides)
        for alias, subchart, _ in self.children():
            if subchart:
                inherited = merged(map_at(values, alias), {"global": map_at(values, "global")})
                values[alias] = subchart.effective_values(inherited)
        return values


def load_chart(files: Mapping[str, bytes], budget: Budget, depth: int = 0) -> Chart:
    if "Chart.yaml" not in files or depth > _DEEPEST:
        raise Failure("content-invalid", "the download is no Helm chart", "Check the address.")
    own: dict[str, bytes] = {}
    nested: dict[str, dict[str, bytes]] = {}
    for name, content in sorted(files.items()):
        folder, _, rest = name.removeprefix("charts/").partition("/")
        if not name.startswith("charts/"):
            own[name] = content
        elif folder.startswith(("_", ".")):
            continue
        elif rest:
            nested.setdefault(folder, {})[rest] = content
        elif folder.endswith(".tgz"):
            archive = unpack(content, budget)
            nested[folder] = {
                member.partition("/")[2]: archive.read(member) for member in archive.members
            }
    metadata = read_values(own["Chart.yaml"], "Chart.yaml")
    requirements = read_values(own.get("requirements.yaml", b""), "requirements.yaml")
    return Chart(
        text_at(metadata, "name"),
        own,
        read_values(own.get("values.yaml", b""), "values.yaml"),
        list_at(requirements, "dependencies") or list_at(metadata, "dependencies"),
        [load_chart(sub, budget, depth + 1) for sub in nested.values() if "Chart.yaml" in sub],
    )


def read_values(text: bytes, name: str, *, as_helm: bool = False) -> JsonObject:
    """`as_helm` takes `yes` and `off` for booleans."""
    try:
        documents = (
            yamlio.load(part, repeats=True, yaml_1_1=as_helm) for part in yamlio.split(text)
        )
        return map_at(next(documents, None))
    except Failure as failure:
        finding = failure.finding
        raise Failure(finding.rule, f"{name}, line {finding.line or 1}: {finding.cause}") from None


def enabled_charts(
    chart: Chart, overrides: JsonObject, missing: list[str]
) -> Iterator[tuple[str, Chart]]:
    """Each enabled chart with its folder. Enabled ones that are not packed go to `missing`."""
    top = chart.effective_values(overrides)

    def visit(chart: Chart, values: JsonObject, folder: str) -> Iterator[tuple[str, Chart]]:
        yield folder, chart
        tags = merged(map_at(values, "tags"), map_at(top, "tags"))
        for alias, subchart, dependency in chart.children():
            if not _is_enabled(dependency, values, tags):
                continue
            if subchart:
                yield from visit(subchart, map_at(values, alias), f"{folder}charts/{alias}/")
            else:
                missing.append(alias)

    return visit(chart, top, "")


def conditions(dependency: Json) -> list[str]:
    return [path.strip() for path in text_at(dependency, "condition").split(",") if path.strip()]


def as_switch(value: Json) -> Literal["on", "off", "neither"]:
    """How a value switches a subchart. Helm reads YAML 1.1, where `yes` and `off` count too."""
    word = value.lower() if isinstance(value, str) else ""
    if value is True or word in ("y", "yes", "on"):
        return "on"
    return "off" if value is False or word in ("n", "no", "off") else "neither"


def _is_enabled(dependency: Json, values: JsonObject, tags: JsonObject) -> bool:
    for path in conditions(dependency):
        if (switch := as_switch(dig(values, *path.split(".")))) != "neither":
            return switch == "on"
    # One tag that is on enables the subchart. So does having no tag that is off.
    switches = [as_switch(tags.get(tag)) for tag in texts_at(dependency, "tags")]
    return "on" in switches or "off" not in switches
