"""A HelmRelease. Its chart is not rendered, so it is a gap."""

from __future__ import annotations

from dataclasses import replace

from vendor_crds.cluster.flux_kustomization import folder_of
from vendor_crds.cluster.model import Gap, Owner, Release, Resource
from vendor_crds.cluster.scope import Output, Scope
from vendor_crds.cluster.templated import files_digest
from vendor_crds.kube.values import Json, list_at, map_at, text_at


def reconcile(definition: Resource, scope: Scope) -> Output:
    def find(reference: Json) -> Resource | None:
        names = (text_at(reference, key) for key in ("kind", "name", "namespace"))
        return scope.find(definition, *names) if reference else None

    spec = map_at(definition.body, "spec")
    chart = map_at(spec, "chart", "spec")
    for reference in (chart.get("sourceRef"), *list_at(spec, "valuesFrom")):
        find(reference)
    name, version = text_at(chart, "chart"), text_at(chart, "version")
    if source := find(spec.get("chartRef")):
        name = text_at(source.body, "spec", "url")
        version = text_at(source.body, "spec", "ref", "tag")
    release = Release((name or definition.name).rpartition("/")[2], version or None)
    owner = replace(Owner.defined_by(definition), release=release)
    local = files_digest(scope.checkout, filter(None, [folder_of(text_at(chart, "chart"))]))
    gap = Gap(
        owner,
        "charts are not rendered",
        remedy="Review what the chart does to its CRDs.",
        origin=definition.origin,
        inputs=scope.digest(spec, local),
    )
    return Output(owner, gaps=[gap])
