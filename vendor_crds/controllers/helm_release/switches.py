"""Unknown values that steer a chart's templates, and so may hide CRDs or custom resources."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from copy import deepcopy

from vendor_crds.controllers.helm_release.rendering import Renderer
from vendor_crds.findings import Failure
from vendor_crds.helm.comparisons import Logic
from vendor_crds.kube.built_in import is_built_in
from vendor_crds.kube.values import FieldPath, Json, digest, leaves, value_at
from vendor_crds.kustomize.scratch_copy import is_build_failure
from vendor_crds.model import unknowns
from vendor_crds.model.resources import CRD, KEEP, GroupKind, Resource

# Each costs a run of Helm, so any further ones are taken for switches untried.
_MOST_TRIED = 16


def find(renderer: Renderer, resources: list[Resource]) -> dict[FieldPath, set[GroupKind]]:
    """Each such value, with the kinds that it may hide.

    An unknown value renders as a text that is true and equals nothing. So it is tried as false,
    and as each text that the chart compares it with.
    """
    if not (paths := _whole_unknowns(renderer)):
        return {}
    flipped = {path: not value_at(renderer.values.merged, path) for path in paths}
    trials: list[tuple[FieldPath, Json]] = []
    # Most are passwords and host names, which one run rules out together.
    if _hidden_kinds(renderer, resources, flipped) != set():
        trials += flipped.items()
    logic = Logic(renderer.chart.files())
    trials += ((path, text) for path in paths for text in logic.compared_with(str(path[-1])))
    switches: dict[FieldPath, set[GroupKind]] = {}
    for number, (path, value) in enumerate(trials):
        if number < _MOST_TRIED:
            kinds = _hidden_kinds(renderer, resources, {path: value})
        else:
            kinds = {CRD} if renderer.chart.traits.mentions_crds else None
        if kinds:
            switches.setdefault(path, set()).update(kinds)
    return switches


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


def _hidden_kinds(
    renderer: Renderer, own: list[Resource], values: Mapping[FieldPath, Json]
) -> set[GroupKind] | None:
    """The kinds of which these values show what `own` lacks. None if Helm refuses them."""
    merged = deepcopy(renderer.values.merged)
    for path, value in values.items():
        value_at(merged, path[:-1])[path[-1]] = value
    try:
        other = renderer.with_values(merged).resources()
    except Failure as failure:
        if not is_build_failure(failure):
            raise
        return None
    kinds = {kind for kind, _ in _custom_fields(other) - _custom_fields(own)}
    return kinds if _crds(other) == _crds(own) else {*kinds, CRD}


def _custom_fields(resources: list[Resource]) -> Counter[tuple[GroupKind, tuple[str, ...]]]:
    """Not their names or values, which may merely quote the unknown one."""
    return Counter(
        (resource.key[:2], path)
        for resource in resources
        if not is_built_in(resource.group)
        for path, _ in leaves(resource.body | {"metadata": None})
    )


def _crds(resources: list[Resource]) -> str:
    """Which there are, and what they serve. Their other text may merely quote a value."""
    crds = (resource for resource in resources if resource.is_crd)
    return digest(sorted((crd.name, KEEP in crd.annotations, crd.crd.served) for crd in crds))
