"""What `audit` lists: each dependency and each CRD, with its owners and its users."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vendor_crds.audit import charts
from vendor_crds.audit.groups import CrdGroup, groups_of
from vendor_crds.findings import shown
from vendor_crds.judging.catalog import Catalog
from vendor_crds.kube.values import JsonObject
from vendor_crds.model import deletion
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.order import Order
from vendor_crds.model.resources import Resource
from vendor_crds.model.revision import Revision

_AS_JSON = {"yes": True, "no": False, "unknown": None}


class Use(NamedTuple):
    """A group of CRDs in one cluster."""

    cluster: Cluster
    group: CrdGroup
    charts: list[charts.Related]
    users: dict[Resource, list[Resource]]
    # Those with an object that does not wait for their operator's chart.
    needed_first: list[Resource]


def uses(
    crds: Sequence[Resource], cluster: Cluster, revision: Revision, catalog: Catalog
) -> Iterator[Use]:
    order = Order(cluster)
    for group in groups_of(crds, revision):
        owner = group.owner
        related = (
            [] if owner.release else list(charts.related(group, cluster, revision.declarations))
        )
        operators = {owner.id} if owner.release else {chart.owner.id for chart in related}
        users = {crd: _users(crd, cluster, catalog) for crd in group.crds}
        needed_first = [
            crd
            for crd, own in users.items()
            if any(operators.isdisjoint(order.ready_before(user.owner)) for user in own)
        ]
        yield Use(cluster, group, related, users, needed_first)


def _users(crd: Resource, cluster: Cluster, catalog: Catalog) -> list[Resource]:
    candidates = cluster.by_kind.get((crd.crd.group, crd.crd.kind), ())
    if crd.owner.is_applied:
        return [user for user in candidates if user.owner.destination == crd.owner.destination]
    return [user for user in candidates if crd in catalog.copies_for(user)]


def by_dependency(all_uses: Sequence[Use]) -> list[JsonObject]:
    grouped = defaultdict(list)
    for use in all_uses:
        grouped[use.group.place, use.group.dependency].append(use)
    return list(map(_dependency, grouped.values()))


def _dependency(same: Sequence[Use]) -> JsonObject:
    group = same[0].group
    related = dict.fromkeys(
        (chart.release.chart, chart.owner.name.rpartition("/")[2], _AS_JSON[chart.installs])
        for use in same
        for chart in use.charts
    )
    users = (user for use in same for own in use.users.values() for user in own)
    return {
        "file": shown(group.place),
        "dependency": group.dependency.name,
        "version": group.dependency.version,
        "crds": sorted({crd.name for use in same for crd in use.group.crds}),
        "manifests": len({user.manifest for user in users}),
        "charts": [
            {"chart": chart, "release": release, "installs_crds": installs}
            for chart, release, installs in related
        ],
        "owners": sorted({use.group.owner.label for use in same if use.group.owner.is_applied}),
        "needed_first": sorted({crd.name for use in same for crd in use.needed_first}),
        "clusters": sorted({use.cluster.name for use in same if use.cluster.has_root}),
    }


def by_crd(all_uses: Sequence[Use]) -> list[JsonObject]:
    listed: dict[tuple[str, str], JsonObject] = {}
    for use in all_uses:
        cluster = use.cluster.name if use.cluster.has_root else None
        for crd in use.group.crds:
            entry: JsonObject = {
                "name": crd.name,
                "cluster": cluster,
                "owners": [],
                "needed_first": False,
            }
            entry = listed.setdefault((use.cluster.name, crd.name), entry)
            entry["owners"].append(_owner(crd))
            entry["needed_first"] |= crd in use.needed_first
    return [listed[key] for key in sorted(listed)]


def _owner(crd: Resource) -> JsonObject:
    release = crd.owner.release
    is_in_crds_folder = crd.placement == "crds"
    return {
        "owner": crd.owner.label,
        "from": ("crds" if is_in_crds_folder else "templates") if release else None,
        "protected": deletion.is_spared(crd),
        "policy": release.upgrade_policy if release and is_in_crds_folder else None,
    }
