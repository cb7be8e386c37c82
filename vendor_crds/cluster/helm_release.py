"""A HelmRelease. Its chart is not rendered, so it is a gap."""

from __future__ import annotations

from vendor_crds.cluster.flux_kustomization import folder_of
from vendor_crds.cluster.model import Gap, Owner, Resource
from vendor_crds.cluster.scope import Output, Scope
from vendor_crds.cluster.templated import files_digest
from vendor_crds.kube.values import list_at, map_at, text_at


def reconcile(definition: Resource, scope: Scope) -> Output:
    owner = Owner.defined_by(definition)
    spec = owner.spec
    chart = map_at(spec, "chart", "spec")
    for reference in (spec.get("chartRef"), chart.get("sourceRef"), *list_at(spec, "valuesFrom")):
        if reference:
            kind, name, namespace = (
                text_at(reference, key) for key in ("kind", "name", "namespace")
            )
            scope.find(definition, kind, name, namespace)
    local = files_digest(scope.checkout, filter(None, [folder_of(text_at(chart, "chart"))]))
    gap = Gap(
        owner,
        "charts are not rendered",
        remedy="Review what the chart does to its CRDs.",
        origin=definition.origin,
        inputs=scope.digest(spec, local),
    )
    return Output(owner, gaps=[gap])
