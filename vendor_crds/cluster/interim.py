"""What owners build while only a part of a change has reached them. They delete by that, too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from vendor_crds.cluster.races import Arrival, Stage
from vendor_crds.cluster.reconciler import Reconciler
from vendor_crds.findings import Failure
from vendor_crds.kustomize.scratch_copy import is_build_failure
from vendor_crds.model.cluster import Cluster, Interim
from vendor_crds.model.order import Order
from vendor_crds.model.resources import Owner, OwnerId


def interim_builds(
    before: Cluster, after: Cluster, reconciler: Reconciler
) -> Mapping[OwnerId, Sequence[Interim]]:
    builds = defaultdict(list)
    for owner, interim in (
        *_of_kustomizations(before, after, reconciler),
        *_of_releases(before, after),
    ):
        builds[owner.id].append(interim)
    return dict(builds)


def _of_kustomizations(
    before: Cluster, after: Cluster, reconciler: Reconciler
) -> Iterator[tuple[Owner, Interim]]:
    """A Flux Kustomization can meet a new commit before its parent has updated or deleted it."""
    specs = {owner.id: owner.spec for owner in after.owners}
    changed = [
        owner.definition
        for owner in before.owners
        if owner.kind == "Kustomization" and owner.definition
        if specs.get(owner.id) != owner.spec and not owner.definition.is_unbuilt
    ]
    for output in reconciler.rebuild(changed):
        if all(gap.is_partial for gap in output.gaps):
            why = f"{output.owner.label} may meet this change before its new spec, and prune it"
            yield output.owner, Interim(output.resources, why)


def _of_releases(before: Cluster, after: Cluster) -> Iterator[tuple[Owner, Interim]]:
    """A release is upgraded as soon as it has its new chart, or any of its new values."""
    order = Order(after)
    for owner_id in filter(before.renderings.__contains__, after.renderings):
        old, new = before.owner_by_id[owner_id], after.owner_by_id[owner_id]
        stages = Arrival(old, new, before, after, order).stages() if old is not new else ()
        for stage in stages:
            yield from ((new, interim) for interim in _upgrade(stage))


def _upgrade(stage: Stage) -> Iterator[Interim]:
    chart, values, why, is_final = stage
    try:
        resources = chart().resources_with(values())
    except Failure as failure:
        # An upgrade that does not render deletes nothing. Trouble on our side proves no such thing.
        if not is_build_failure(failure):
            yield Interim(None, f"{why}, which was not rendered: {failure.finding.cause}")
        elif is_final:
            yield Interim(None, f"{why}, which fails: {failure.finding.cause}", is_dead_end=True)
        return
    yield Interim(resources, f"{why}. That upgrade lacks it, so Helm deletes it")
