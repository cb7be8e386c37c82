"""Conversion webhooks that lead nowhere."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from vendor_crds.audit.groups import Hazard
from vendor_crds.kube.values import map_at, text_at
from vendor_crds.model import unknowns
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.gaps import Gap

_SERVICE = ("", "Service")


def missing_services(cluster: Cluster) -> Iterator[Hazard]:
    wanted = defaultdict(list)
    for copy in (copy for copy in cluster.crds if copy.owner.is_applied and copy.crd.has_webhook):
        if service := map_at(
            copy.outline, "spec", "conversion", "webhook", "clientConfig", "service"
        ):
            wanted[copy.owner, text_at(service, "namespace"), text_at(service, "name")].append(copy)
    for (owner, namespace, name), crds in wanted.items():
        namesakes = [
            service for service in cluster.by_kind.get(_SERVICE, ()) if service.name == name
        ]
        if any(service.namespace in ("", namespace) or service.is_unbuilt for service in namesakes):
            continue
        if unknowns.is_marked(namespace + name) or any(
            _may_hold(gap, namespace) for gap in cluster.gaps
        ):
            continue
        cause = (
            f"it applies {{crds}} whose conversion webhook is the Service {namespace}/{name}, "
            "which no build holds, so every version but the stored one fails"
        )
        remedy = "Install the operator there, or patch `spec.conversion` to lead to its Service."
        if namesakes:
            remedy = f"Patch `spec.conversion`: the Service is in `{namesakes[0].namespace}`."
        yield Hazard("webhook-missing", crds, owner, (), cause, remedy)


def _may_hold(gap: Gap, namespace: str) -> bool:
    if gap.owner.release:
        return gap.owner.release.namespace == namespace and not gap.owner.release.is_rendered
    return gap.may_hold(*_SERVICE)
