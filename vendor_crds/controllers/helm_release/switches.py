"""Unknown values that may switch a chart's CRDs on or off."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

from vendor_crds.controllers.helm_release.rendering import Renderer
from vendor_crds.controllers.scope import digest
from vendor_crds.findings import Failure
from vendor_crds.kube.values import FieldPath, list_at, text_at, value_at
from vendor_crds.model import unknowns
from vendor_crds.model.resources import KEEP, Resource

# Each costs a run of Helm, so any further ones are taken for switches untried.
_MOST_TRIED = 16


class Switches(NamedTuple):
    paths: list[FieldPath]
    # A digest of the CRDs that the other setting gives, and of the encrypted values.
    inputs: str


def find(renderer: Renderer, resources: list[Resource]) -> Switches | None:
    """An unknown value renders as text, which a template takes for true. So try it as false."""
    if not renderer.chart.traits.mentions_crds or not (paths := _whole_unknowns(renderer)):
        return None
    own = _crds(resources)
    # Most are passwords and host names, which one run rules out together.
    if _crds_when_flipped(renderer, paths) == own:
        return None
    others = {path: _crds_when_flipped(renderer, [path]) for path in paths[:_MOST_TRIED]}
    # A value that Helm refuses as a boolean is no switch.
    switching = {path: crds for path, crds in others.items() if crds not in (None, own)}
    switching |= dict.fromkeys(paths[_MOST_TRIED:], renderer.chart.digest)
    if not switching:
        return None
    return Switches(list(switching), digest(list(switching.items()), _encrypted(renderer)))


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
        flipped = replace(renderer, values=replace(renderer.values, merged=merged))
        return _crds(flipped.resources())
    except Failure:
        return None


def _crds(resources: list[Resource]) -> str:
    """Which there are, and what they serve. Their other text may merely quote a value."""
    crds = (resource for resource in resources if resource.is_crd)
    return digest(sorted((crd.name, KEEP in crd.annotations, crd.crd.served) for crd in crds))


def _encrypted(renderer: Renderer) -> list[object]:
    """The Secrets that the values came from. A new ciphertext may be a new setting."""
    release, scope = renderer.definition, renderer.scope
    references = [(release, one) for one in list_at(release.body, "spec", "valuesFrom")]
    if parent := release.owner.definition:
        references += (
            (parent, one) for one in list_at(parent.body, "spec", "postBuild", "substituteFrom")
        )
    sources = (
        scope.find(asker, "Secret", text_at(reference, "name"))
        for asker, reference in references
        if text_at(reference, "kind") == "Secret"
    )
    return [
        [source.body.get(part) for part in ("data", "stringData")] for source in sources if source
    ]
