"""The values that a release gives its chart, and those that a new chart no longer reads."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from vendor_crds.kube.objects import KubeObject, Origin
from vendor_crds.kube.values import FieldPath, JsonObject
from vendor_crds.model.resources import Owner, Resource


class ValuesPlace(NamedTuple):
    """Where a value is written."""

    origin: Origin
    # The ConfigMap or Secret that holds it. Empty for the HelmRelease itself.
    holder: str = ""


class Rendering(NamedTuple):
    """A release that was rendered. The base keeps it, so that the head can try other values."""

    values: JsonObject
    secrets: frozenset[str]
    chart_files: Callable[[], Mapping[str, bytes]]
    # The chart's objects under some values, before any post-renderer.
    render: Callable[[JsonObject], Sequence[KubeObject]]
    place_of: Callable[[FieldPath], ValuesPlace]
    # All that the release would apply under some values.
    resources_with: Callable[[JsonObject], Sequence[Resource]]


class IgnoredValue(NamedTuple):
    # With a mask for each step that is a secret.
    path: FieldPath
    place: ValuesPlace


class IgnoredValues(NamedTuple):
    """The values of one release that had an effect on its old chart, and have none on the new."""

    before: Owner
    after: Owner
    values: Sequence[IgnoredValue]
    # Why not all values could be tried, if so.
    why_unfinished: str = ""
