"""CRDs that are applied twice, or later than the manifests that need them."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

from vendor_crds.findings import Finding, count, shown, some
from vendor_crds.inventory.appliers import Applier, Topology, may_share_cluster
from vendor_crds.inventory.crd_sets import CrdSet
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import list_at, text_at
from vendor_crds.ownership.holdings import warnings


def vendored_twice(topology: Topology, sets: Sequence[CrdSet]) -> Iterator[Finding]:
    holders = defaultdict(list)
    for crd_set in sets:
        for crd in crd_set.crds:
            holders[crd.name].append((crd_set, crd))
    for copies in holders.values():
        for (one, first), (other, second) in combinations(copies, 2):
            if one is not other and _meet(topology, one, first, other, second):
                cause = (
                    f"vendored in both {shown(one.place)} and {shown(other.place)}, for one cluster"
                )
                remedy = (
                    "Protect both with `vendor-crds audit --fix`, let that apply, then drop one "
                    "with exclude=. If they serve different clusters, say so with manifests=."
                )
                finding = Finding(
                    "warning", "two-owners", cause, remedy, other.place, None, second.name
                )
                yield one.options.weigh(other.options.weigh(finding._replace(subject=second.name)))


def _meet(topology: Topology, one: CrdSet, first: Crd, other: CrdSet, second: Crd) -> bool:
    if one.manifest_paths and other.manifest_paths:
        return all(map(one.serves, other.manifest_paths)) or all(
            map(other.serves, one.manifest_paths)
        )
    files = (first.object.file, second.object.file)
    left, right = ({it.written.label: it for it in topology.appliers_of(file)} for file in files)
    # One cluster cannot hold two different objects of the same name.
    if any(left[name] is not right[name] for name in left.keys() & right.keys()):
        return False
    # Nor are two trees one cluster, when each holds the root that applies it.
    shared = Path(os.path.commonpath([one.folder, other.folder]))
    roots = ([it for applier in side.values() for it in applier.roots] for side in (left, right))
    if all(
        _are_beside(it, crd_set, shared) for it, crd_set in zip(roots, (one, other), strict=True)
    ):
        return False
    return may_share_cluster(*map(topology.clusters_of, files))


def _are_beside(roots: list[Applier], crd_set: CrdSet, shared: Path) -> bool:
    tree = shared.joinpath(*crd_set.folder.relative_to(shared).parts[:1])
    return (
        bool(roots)
        and tree != shared
        and all(tree in (it.written.file or shared).parents for it in roots)
    )


def applied_too_early(
    topology: Topology,
    crd_set: CrdSet,
    users: Sequence[tuple[Crd, KubeObject]],
    sets: Sequence[CrdSet],
) -> Iterator[Finding]:
    needs = defaultdict(list)
    holders_of: defaultdict[str, list[Applier]] = defaultdict(list)
    for crd in (crd for it in sets for crd in it.crds):
        holders_of[crd.name] += topology.appliers_of(crd.object.file)
    before: dict[Applier, list[Applier]] = {}
    for crd, manifest in users:
        for applier in (it for it in topology.appliers_of(manifest.file) if it.is_flux):
            ready = before[applier] = before.get(applier) or _ready_before(topology, applier)
            holders = [
                it
                for it in topology.appliers_of(crd.object.file)
                if it.is_flux and may_share_cluster(it.clusters, applier.clusters)
            ]
            if holders and not any(it in ready for it in holders_of[crd.name]):
                needs[applier, holders[0]].append((crd, manifest))
    for (applier, holder), pairs in needs.items():
        crds = {crd.name: crd for crd, _ in pairs}.values()
        listed = some((manifest.label for _, manifest in pairs), 3)
        cause = (
            f"it applies {count(len(pairs), 'manifest')} ({listed}), but does not depend on "
            f"`{holder.name}`, which holds their CRDs, so it fails on a new cluster"
        )
        remedy = f"Add `{holder.name}` to its `dependsOn`."
        yield from warnings(
            crd_set,
            crds,
            "dependency-missing",
            applier.written,
            ("spec", "dependsOn"),
            cause,
            remedy,
        )


def _ready_before(topology: Topology, applier: Applier) -> list[Applier]:
    """Itself, what created it, what those wait for, and so on."""
    found, awaited = applier.lineage(), set[Applier]()
    for current in found:
        wanted = list_at(current.spec, "dependsOn")
        namesakes = topology.named({text_at(it, "name") for it in wanted})
        direct = [it for it in namesakes if any(_is_named(it, name, current) for name in wanted)]
        if current in awaited and current.spec.get("wait") is True:
            direct += (it for it in topology.appliers if current in it.parents)
        awaited.update(direct)
        found += (
            it
            for it in dict.fromkeys(kin for it in direct for kin in it.lineage())
            if it not in found
        )
    return found


def _is_named(candidate: Applier, reference: object, referrer: Applier) -> bool:
    if candidate.name != text_at(reference, "name"):
        return False
    # A namespace that is not written is set by Kustomize, and could be any.
    namespace = text_at(reference, "namespace") or referrer.written.namespace
    fits = not namespace or candidate.written.namespace in ("", namespace)
    return fits and may_share_cluster(candidate.clusters, referrer.clusters)
