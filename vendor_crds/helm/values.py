"""The values that a source gives a chart, and the values that govern a chart's CRDs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from vendor_crds.helm.package import Chart, as_switch, conditions, read_values
from vendor_crds.kube.objects import CRD_MARK
from vendor_crds.kube.values import Json, JsonObject, dig, leaves, merged, texts_at

_SET_LITERALS = {"true": True, "false": False, "null": None}


def read_overrides(files: Iterable[tuple[str, bytes]], assignments: Iterable[str]) -> JsonObject:
    """The values of `values=` and `set=`, exact enough to tell which subcharts are enabled.

    Rendering does not use them: it hands the options to Helm itself.
    """
    values: JsonObject = {}
    for name, content in files:
        values = merged(values, read_values(content, name))
    for option in assignments:
        for assignment in re.split(r"(?<!\\),", option):
            key, _, text = assignment.partition("=")
            # To Helm, `--set a=yes` is text. The quotes keep it from being read as a boolean.
            value: Json = _SET_LITERALS.get(text.lower(), f"'{text}'")
            for step in reversed(re.split(r"(?<!\\)\.", key)):
                value = {step.replace("\\.", "."): value}
            values = merged(values, value)
    return values


def likely_switches(chart: Chart, given: JsonObject) -> list[str]:
    """`KEY=VALUE` for each value that seems to keep CRDs out."""
    values = chart.effective_values(given)
    suspects = [".".join(path) for path, _ in leaves(values) if "crd" in ".".join(path).lower()]
    switches = []
    for key in dict.fromkeys([*_guards(chart, ""), *suspects]):
        value = dig(values, *key.split("."))
        negated = re.search("skip|disable|exclude", key, re.IGNORECASE) is not None
        is_unset_crd_key = value is None and "crd" in key.lower()
        if negated and as_switch(value) == "on":
            switches.append(f"{key}=false")
        elif not negated and (as_switch(value) == "off" or is_unset_crd_key):
            switches.append(f"{key}=true")
    return switches


def _guards(chart: Chart, prefix: str) -> Iterator[str]:
    """The values that CRD templates test, and the conditions of subcharts that hold CRDs."""
    for name, text in chart.files.items():
        if name.startswith("templates/") and CRD_MARK in text:
            for test in re.findall(rb"\{\{-?\s*if [^}]*", text[: text.index(CRD_MARK)]):
                yield from (
                    prefix + key.decode() for key in re.findall(rb"\.Values\.([\w.]+)", test)
                )
    for alias, subchart, dependency in chart.children():
        if subchart and any(CRD_MARK in text for text in subchart.files.values()):
            yield from (prefix + path for path in conditions(dependency))
            yield from (f"tags.{tag}" for tag in texts_at(dependency, "tags"))
        if subchart:
            yield from _guards(subchart, f"{prefix}{alias}.")
