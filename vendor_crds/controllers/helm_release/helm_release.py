"""Building one HelmRelease, as helm-controller does."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from vendor_crds.artifacts.reach import files_digest
from vendor_crds.controllers.applying import kind_of
from vendor_crds.controllers.helm_release import switches
from vendor_crds.controllers.helm_release.chart_sources import (
    ChartSource,
    fetch_chart,
    find_source,
    own_chart_paths,
)
from vendor_crds.controllers.helm_release.helm_values import Values, values_of
from vendor_crds.controllers.helm_release.rendering import Renderer
from vendor_crds.controllers.scope import Output, Scope, digest
from vendor_crds.findings import Failure, some
from vendor_crds.kube.release_name import release_name
from vendor_crds.kube.values import JsonObject, dig, dotted, text_at
from vendor_crds.model import secrets
from vendor_crds.model.gaps import Gap, GapKind
from vendor_crds.model.release import Release
from vendor_crds.model.resources import Owner, Resource

# These decide when a release is reconciled, and nothing of what it applies.
_TIMING = ("interval", "timeout", "dependsOn", "suspend", "driftDetection", "maxHistory", "test")
_MOST_ERROR_CHARACTERS = 600


def reconcile(definition: Resource, scope: Scope) -> Output:
    source = find_source(definition, scope)
    release = _as_written(definition, source)
    owner = replace(Owner.defined_by(definition), release=release)
    used: set[Path] = set()
    try:
        values = values_of(definition, scope)
        scope.tools.helm.require()
        chart = fetch_chart(source, scope, used)
    except Failure as failure:
        is_ours = failure.finding.rule == "limit-exceeded"
        kind = "unavailable" if is_ours else kind_of(failure, owner)
        local = files_digest(scope.checkout.artifact, own_chart_paths(source, scope))
        inputs = scope.digest(_what_counts(owner.spec), local)
        return Output(owner, gaps=[_gap(owner, failure, kind, inputs)], files=used)
    traits = chart.traits
    if traits.asks_for_api_versions and not traits.mentions_crds and scope.postpone():
        return Output(owner)
    inputs = digest(_what_counts(owner.spec), chart.digest, values.merged, values.encrypted)
    release = release._replace(
        chart=traits.name, version=traits.version, chart_digest=chart.digest, inputs=inputs
    )
    owner = replace(
        owner, release=release._replace(is_rendered=True), own_sources=tuple(scope.own_sources)
    )
    renderer = Renderer(owner, definition, release, chart, values, scope)
    try:
        resources = renderer.resources()
    except Failure as failure:
        owner = replace(owner, release=release)
        kind = kind_of(failure, owner) if renderer.is_to_blame(failure) else "unavailable"
        gap = _gap(owner, _without_secrets(failure, values), kind, inputs)
        return Output(owner, gaps=[gap], files=used)
    return Output(owner, resources, _doubts(renderer, resources), used)


def _as_written(definition: Resource, source: ChartSource) -> Release:
    spec = definition.body.get("spec")
    own_namespace = definition.namespace or "default"
    install = text_at(spec, "install", "crds") or (
        "Skip" if dig(spec, "install", "skipCRDs") is True else "Create"
    )
    modes = {"enabled": True, "disabled": False}
    installed_server_side = dig(spec, "install", "serverSideApply")
    return Release(
        source.name,
        source.version,
        release_name(definition),
        text_at(spec, "targetNamespace") or own_namespace,
        text_at(spec, "storageNamespace") or own_namespace,
        install,
        # The manual says that the default is Skip. The controller's is Create.
        text_at(spec, "upgrade", "crds") or "Create",
        modes.get(
            text_at(spec, "upgrade", "serverSideApply"),
            installed_server_side if isinstance(installed_server_side, bool) else None,
        ),
    )


def _what_counts(spec: JsonObject) -> JsonObject:
    return {key: value for key, value in spec.items() if key not in _TIMING}


def _gap(owner: Owner, failure: Failure, kind: GapKind, inputs: str) -> Gap:
    assert owner.definition
    return Gap.of(owner, failure, kind, owner.definition.origin, inputs)


def _without_secrets(failure: Failure, values: Values) -> Failure:
    """It is cut short only afterwards, since half a secret would not be recognised."""
    cause = secrets.hidden_in_text(failure.finding.cause, values.secrets)
    if len(cause) > _MOST_ERROR_CHARACTERS:
        # After a chain of includes, Helm gives the reason last.
        half = _MOST_ERROR_CHARACTERS // 2
        cause = f"{cause[:half]}\n...\n{cause[-half:]}"
    return Failure.of(failure.finding._replace(cause=cause))


def _doubts(renderer: Renderer, resources: list[Resource]) -> list[Gap]:
    """The chart did render, but not with all that the cluster will give it."""
    owner, values, gaps = renderer.owner, renderer.values, []
    if values.unreadable:
        cause = f"it was rendered without the values in {some(values.unreadable)}"
        remedy = "Move the values that are not secret into git, or accept this gap."
        inputs = digest(values.unreadable, values.encrypted)
        gap = _gap(owner, Failure("not-built", cause, remedy), "partial", inputs)
        gaps.append(replace(gap, kinds=frozenset(resource.key[:2] for resource in resources)))
    if found := switches.find(renderer, resources):
        named = some([f"`{dotted(path)}`" for path in found.paths])
        cause = f"its CRDs depend on {named}, whose value only the cluster knows"
        remedy = (
            "Write the value in git, or give a stand-in under `substitute` in vendor-crds.toml."
        )
        gap = _gap(owner, Failure("not-built", cause, remedy), "partial", found.inputs)
        gaps.append(replace(gap, kinds=frozenset()))
    if renderer.schema_failure:
        complaint = _without_secrets(renderer.schema_failure, values).finding.cause
        cause = f"its values may not fit the chart's schema; some are unknown. {complaint}"
        remedy = "Check them, or give stand-ins under `substitute` in vendor-crds.toml."
        # Helm lists the complaints in no fixed order.
        inputs = digest(sorted(complaint.splitlines()))
        gap = _gap(owner, Failure("not-built", cause, remedy), "partial", inputs)
        gaps.append(replace(gap, kinds=frozenset()))
    return gaps
