"""Every hazard of one cluster. A new kind of hazard is one more line here."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from vendor_crds.audit import charts, duplicates, helm_hazards, ordering, protection, webhooks
from vendor_crds.audit.groups import Hazard, groups_of, place_of
from vendor_crds.judging.catalog import Catalog
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.revision import Revision


def hazards_of(cluster: Cluster, revision: Revision, catalog: Catalog) -> Iterator[Hazard]:
    together = defaultdict(list)
    for crd in cluster.crds:
        together[crd.owner, place_of(crd)].append(crd)
    for (owner, _), crds in together.items():
        yield from (
            helm_hazards.hazards(crds, cluster) if owner.release else protection.hazards(crds)
        )
    yield from duplicates.applied_twice(cluster, revision.declarations)
    yield from ordering.applied_too_early(cluster, catalog)
    yield from webhooks.missing_services(cluster)
    vendored = (crd for crd in cluster.crds if not crd.placement and crd.owner.kind != "Loose")
    for group in groups_of(vendored, revision):
        for chart in charts.related(group, cluster, revision.declarations):
            yield from charts.conflicts(group, chart)
    # Bootstrap CRDs are no second owner, but their operator's version still matters.
    for group in groups_of(
        (crd for crd in cluster.bootstrap if crd.id not in cluster.by_id), revision
    ):
        for chart in charts.related(group, cluster, revision.declarations):
            yield from charts.conflicts(group, chart._replace(installs="unknown"))
