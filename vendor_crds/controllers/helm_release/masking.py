"""What a chart makes of a Secret's values, found by rendering it again with a mask."""

from __future__ import annotations

import re
from dataclasses import replace

from vendor_crds.controllers.helm_release.helm_values import Values
from vendor_crds.controllers.helm_release.rendering import Renderer
from vendor_crds.findings import Failure
from vendor_crds.helm.template import Chart
from vendor_crds.kube.values import mappings_in
from vendor_crds.kustomize.scratch_copy import is_build_failure
from vendor_crds.model import secrets
from vendor_crds.model.resources import Resource

_MOST_ERROR_CHARACTERS = 600
_WORD = re.compile(r"[^\s'\"]+")


def with_secret_keys(values: Values, chart: Chart) -> Values:
    """A key from a Secret is secret too, unless the chart's own text has that word."""
    if not values.secret_keys:
        return values
    text = b"\n".join(chart.files().values())
    foreign = (key for key in values.secret_keys if key.encode(errors="replace") not in text)
    return replace(values, secrets=values.secrets.union(foreign))


def with_derived_secrets(renderer: Renderer, resources: list[Resource]) -> list[Resource]:
    masked = _masked(renderer)
    if masked is None:
        return resources
    try:
        harmless = secrets.texts_around_masks([resource.body for resource in masked.resources()])
    except Failure:
        harmless = set()  # Then any value may come from a secret.
    # A secret may switch whole objects on. Their kinds and field names are the chart's own text.
    bodies = [resource.body for resource in resources]
    chart = b"\n".join(renderer.chart.files().values())
    keys = {key for mapping in mappings_in(bodies) for key in mapping} - harmless
    harmless.update(key for key in keys if key.encode(errors="replace") in chart)
    harmless.update(text for one in resources for text in (one.kind, one.body["apiVersion"]))
    return [
        replace(one, secrets=one.secrets.union(secrets.derived(one.body, harmless, one.secrets)))
        for one in resources
    ]


def printable(failure: Failure, renderer: Renderer) -> Failure:
    """It is cut short only afterwards, since half a secret would not be recognised."""
    problem = _without_secrets(failure, renderer).finding
    cause = secrets.hidden_in_text(problem.cause, renderer.values.secrets)
    if len(cause) > _MOST_ERROR_CHARACTERS:
        # After a chain of includes, Helm gives the reason last.
        half = _MOST_ERROR_CHARACTERS // 2
        cause = f"{cause[:half]}\n...\n{cause[-half:]}"
    return Failure.of(problem._replace(cause=cause))


def _without_secrets(failure: Failure, renderer: Renderer) -> Failure:
    """Only those words of Helm's error stay that it also gives with the mask."""
    masked = _masked(renderer)
    if masked is None or not is_build_failure(failure):
        return failure
    try:
        masked.resources()
        other = masked.schema_failure
    except Failure as error:
        other = error
    cause = "Helm fails on a value that comes from a Secret"
    if other:
        harmless = set(_WORD.findall(other.finding.cause))
        cause = _WORD.sub(
            lambda word: word[0] if word[0] in harmless else secrets.HIDDEN, failure.finding.cause
        )
    return Failure.of(failure.finding._replace(cause=cause))


def _masked(renderer: Renderer) -> Renderer | None:
    """None if no value comes from a Secret."""
    values = renderer.values
    if not secrets.holds(values.merged, values.secrets):
        return None
    return renderer.with_values(secrets.hidden(values.merged, values.secrets, secrets.MASK))
