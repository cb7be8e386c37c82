"""Building any owner: its controller does the work, and what that does not know becomes a gap."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from vendor_crds.controllers import argo, fields
from vendor_crds.controllers.helm_release import helm_release
from vendor_crds.controllers.kustomization import flux_kustomization
from vendor_crds.controllers.recorder import Output
from vendor_crds.controllers.resource_set import resource_set
from vendor_crds.controllers.scope import Scope
from vendor_crds.findings import some
from vendor_crds.kube.values import dotted
from vendor_crds.model.gaps import Gap
from vendor_crds.model.resources import Owner

_CONTROLLERS: dict[str, Callable[[Scope], Output]] = {
    "Kustomization": flux_kustomization.reconcile,
    "HelmRelease": helm_release.reconcile,
    "ResourceSet": resource_set.reconcile,
    "Application": argo.reconcile_application,
    "ApplicationSet": argo.reconcile_application_set,
}


def reconcile(scope: Scope) -> Output:
    output = _CONTROLLERS[scope.owner.kind](scope)
    gaps = [*output.gaps, *_unknown_fields(output.owner, scope)]
    return output._replace(gaps=gaps, reads=scope.reads(), inputs=scope.looked_up)


def _unknown_fields(owner: Owner, scope: Scope) -> Iterator[Gap]:
    reads = scope.reads()
    sources = (source for source in scope.looked_up if source.label in reads.objects)
    for resource in (scope.definition, *sources):
        if paths := fields.unknown_fields(resource):
            named = some(f"`{dotted(path)}`" for path in paths)
            reason = f"vendor-crds does not know what {named} of {resource.label} does"
            remedy = fields.CHECK_THE_FIELD
            origin = resource.origin.at(*paths[0])
            yield Gap(owner, reason, "partial", remedy, origin, reads, part=resource.label)
