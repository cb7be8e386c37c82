"""What is kept of a release's build, so that it can be rendered again with other values."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial

from vendor_crds.controllers.helm_release.rendering import Renderer
from vendor_crds.kube.values import FieldPath, JsonObject, dig
from vendor_crds.model.chart_values import Rendering, ValuesPlace
from vendor_crds.model.resources import Resource


def rendering_of(renderer: Renderer) -> Rendering:
    values, own = renderer.values, cache(renderer.from_helm)

    def render(given: JsonObject) -> list[Resource]:
        if given is values.merged:
            return own()
        # These can be megabytes, which Helm need not print for every trial.
        crds = (resource for resource in own() if resource.placement == "crds")
        return [*crds, *replace(renderer.with_values(given), is_trial=True).from_helm()]

    return Rendering(
        values.merged,
        frozenset(values.secrets),
        renderer.chart.files,
        render,
        partial(_place_of, renderer),
        lambda given: renderer.with_values(given).resources(),
    )


def _place_of(renderer: Renderer, path: FieldPath) -> ValuesPlace:
    definition = renderer.definition
    if not _sets(dig(definition.body, "spec", "values"), path):
        for source, key, added in reversed(renderer.values.sources):
            if _sets(added, path):
                if source is None:
                    return ValuesPlace(definition.origin.at("spec", "valuesFrom"))
                field = "stringData" if dig(source.body, "stringData", key) else "data"
                return ValuesPlace(source.origin.at(field, key), source.label)
    return ValuesPlace(definition.origin.at("spec", "values", *path))


def _sets(values: JsonObject, path: FieldPath) -> bool:
    for step in path:
        if isinstance(step, int):
            return True  # A list is replaced as a whole.
        if not isinstance(values, dict) or step not in values:
            return False
        values = values[step]
    return True
