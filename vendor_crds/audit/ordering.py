"""Manifests that are applied without waiting for their CRDs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from vendor_crds.audit.groups import Hazard
from vendor_crds.findings import count, some
from vendor_crds.judging.catalog import Catalog
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.flux import is_toolkit
from vendor_crds.model.order import Order
from vendor_crds.model.resources import Owner, Resource


def applied_too_early(cluster: Cluster, catalog: Catalog) -> Iterator[Hazard]:
    order = Order(cluster)
    needs: defaultdict[tuple[Owner, Owner], list[tuple[Resource, Resource]]] = defaultdict(list)
    for resource in cluster.resources:
        # Flux's own CRDs are there before any Kustomization runs.
        if resource.owner.kind != "Kustomization" or is_toolkit(resource.group):
            continue
        copies = catalog.copies_for(resource)
        if not copies or any(copy.owner.kind != "Kustomization" for copy in copies):
            continue
        if order.ready_before(resource.owner).isdisjoint(copy.owner.id for copy in copies):
            needs[resource.owner, copies[0].owner].append((copies[0], resource))
    for (owner, holder), pairs in needs.items():
        listed = some((resource.label for _, resource in pairs), 3)
        name = holder.name.rpartition("/")[2]
        fault = (
            f"it applies {count(len(pairs), 'manifest')} ({listed}), but does not depend on "
            f"`{name}`, which holds their CRDs"
        )
        cause, deadlock = f"{fault}, so it fails on a new cluster", ""
        remedy = f"Add `{name}` to its `dependsOn`."
        if order.waits_for(holder, owner):
            deadlock = f"{fault}, so it never becomes ready"
            remedy = f"`{name}` waits for it, so move the CRDs here, or the manifests there."
        crds = [crd for crd, _ in pairs]
        yield Hazard("dependency-missing", crds, owner, ("dependsOn",), cause, remedy, deadlock)
