"""Building one HelmRelease, as helm-controller does."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial

from vendor_crds.controllers.applying import kind_of, kind_of_run
from vendor_crds.controllers.fields import significant
from vendor_crds.controllers.helm_release import masking, preserving
from vendor_crds.controllers.helm_release.chart_sources import ChartSource, fetch_chart, find_source
from vendor_crds.controllers.helm_release.helm_values import values_of
from vendor_crds.controllers.helm_release.ignored.renderings import rendering_of
from vendor_crds.controllers.helm_release.partial import partial_gaps
from vendor_crds.controllers.helm_release.rendering import Renderer
from vendor_crds.controllers.possible_reads import possible_reads
from vendor_crds.controllers.recorder import Output
from vendor_crds.controllers.scope import Scope
from vendor_crds.findings import Failure
from vendor_crds.kube.release_name import release_name
from vendor_crds.kube.values import dig, digest, text_at
from vendor_crds.model.gaps import Gap
from vendor_crds.model.release import ApplyMode, Release
from vendor_crds.model.resources import Resource
from vendor_crds.programs.program import HELM

_MODES: dict[object, ApplyMode] = {
    True: "server-side",
    "enabled": "server-side",
    False: "client-side",
    "disabled": "client-side",
}


def reconcile(scope: Scope) -> Output:
    definition = scope.definition
    source = find_source(definition, scope)
    release = _as_written(definition, source, scope)
    owner = replace(scope.owner, release=release)
    try:
        values = values_of(definition, partial(scope.find, definition))
        scope.programs.add(HELM)
        scope.tools.helm.require()
        fetched = fetch_chart(source, scope)
    except Failure as failure:
        kind, reads = kind_of(failure, owner), possible_reads(scope)
        return Output(owner, gaps=[Gap.of(owner, failure, kind, definition.origin, reads)])
    chart = fetched.as_installed()
    traits = chart.traits
    if traits.asks_for_api_versions and not traits.mentions_crds and scope.postpone():
        return Output(owner)
    spec = significant(definition).get("spec", {}) | {"suspend": None}
    release = release._replace(
        chart=traits.name,
        version=traits.version,
        chart_digest=fetched.chart.digest,
        chart_revision=fetched.revision,
        values_digest=digest(values.merged),
        inputs=digest(spec, chart.digest, values.merged, values.encrypted),
        reads_cluster=bool(traits.signs_of_lookup),
        uses_revision_or_time=traits.uses_revision_or_time,
        lacks_values=bool(values.unreadable),
        has_unknown_values=not values.is_complete,
    )
    owner = replace(
        owner, release=release._replace(is_rendered=True), own_sources=tuple(scope.own_sources)
    )
    values = masking.with_secret_keys(values, chart)
    renderer = Renderer(owner, definition, release, chart, values, scope)
    try:
        renderer = preserving.with_preserved_values(renderer)
        resources = renderer.resources()
        gaps = list(partial_gaps(renderer, resources))
    except Failure as failure:
        owner = replace(owner, release=release)
        kind = kind_of_run(failure, owner) if renderer.cluster_fails_too(failure) else "unavailable"
        printable = masking.printable(failure, renderer)
        return Output(
            owner, gaps=[Gap.of(owner, printable, kind, definition.origin, scope.reads())]
        )
    resources = masking.with_derived_secrets(renderer, resources)
    # With unknown values, a complaint of the schema is a gap.
    refusal = renderer.schema_failure if values.is_complete else None
    complaint = masking.printable(refusal, renderer).finding.cause if refusal else ""
    rendering = cache(lambda: rendering_of(renderer))
    return Output(owner, resources, gaps, rendering=rendering, schema_complaint=complaint)


def _as_written(definition: Resource, source: ChartSource, scope: Scope) -> Release:
    spec = definition.body.get("spec")
    own_namespace = definition.namespace or "default"
    install = text_at(spec, "install", "crds") or (
        "Skip" if dig(spec, "install", "skipCRDs") is True else "Create"
    )
    install_mode = _mode(dig(spec, "install", "serverSideApply"), "unknown")
    return Release(
        source.name,
        source.version,
        release_name(definition),
        text_at(spec, "targetNamespace") or own_namespace,
        text_at(spec, "storageNamespace") or own_namespace,
        install,
        # The manual says that the default is Skip. The controller's is Create.
        text_at(spec, "upgrade", "crds") or "Create",
        install_mode
        if install_mode != "unknown" or scope.behaviour().installs_server_side
        else "client-side",
        _mode(dig(spec, "upgrade", "serverSideApply"), install_mode),
        text_at(spec, "upgrade", "chartNameChangeStrategy") == "InPlaceUpdate",
    )


def _mode(setting: object, default: ApplyMode) -> ApplyMode:
    return _MODES.get(setting, default) if isinstance(setting, bool | str) else default
