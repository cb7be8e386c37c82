"""Unknown values that may switch a chart's CRDs on or off."""

from __future__ import annotations

from copy import deepcopy

from vendor_crds.controllers.helm_release.rendering import Renderer
from vendor_crds.findings import Failure
from vendor_crds.kube.values import FieldPath, digest, value_at
from vendor_crds.kustomize.scratch_copy import is_build_failure
from vendor_crds.model import unknowns
from vendor_crds.model.resources import KEEP, Resource

# Each costs a run of Helm, so any further ones are taken for switches untried.
_MOST_TRIED = 16


def find(renderer: Renderer, resources: list[Resource]) -> list[FieldPath]:
    """An unknown value renders as text, which a template takes for true. So try it as false."""
    if not renderer.chart.traits.mentions_crds or not (paths := _whole_unknowns(renderer)):
        return []
    own = _crds(resources)
    # Most are passwords and host names, which one run rules out together.
    if _crds_when_flipped(renderer, paths) == own:
        return []
    # A value that Helm refuses as a boolean is no switch.
    tried = paths[:_MOST_TRIED]
    switches = [path for path in tried if _crds_when_flipped(renderer, [path]) not in (None, own)]
    return [*switches, *paths[_MOST_TRIED:]]


def _whole_unknowns(renderer: Renderer) -> list[FieldPath]:
    merged = renderer.values.merged
    marked = unknowns.find(merged, repr(merged).encode())
    # Of `${NAME:=true}` the values hold only the default.
    inline = (
        value._replace(path=value.path[2:])
        for value in renderer.definition.unknown_paths
        if value.path[:2] == ("spec", "values")
    )
    whole = (value.path for value in (*marked, *inline) if value.is_whole and value.path)
    return [path for path in dict.fromkeys(whole) if value_at(merged, path) is not None]


def _crds_when_flipped(renderer: Renderer, paths: list[FieldPath]) -> str | None:
    """None if the chart does not render then."""
    merged = deepcopy(renderer.values.merged)
    for path in paths:
        parent = value_at(merged, path[:-1])
        parent[path[-1]] = not parent[path[-1]]
    try:
        return _crds(renderer.with_values(merged).resources())
    except Failure as failure:
        if not is_build_failure(failure):
            raise
        return None


def _crds(resources: list[Resource]) -> str:
    """Which there are, and what they serve. Their other text may merely quote a value."""
    crds = (resource for resource in resources if resource.is_crd)
    return digest(sorted((crd.name, KEEP in crd.annotations, crd.crd.served) for crd in crds))
