"""What owners build while only a part of a change has reached them. They delete by that, too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from vendor_crds.cluster.reconciler import Reconciler
from vendor_crds.findings import Failure
from vendor_crds.kustomize.scratch_copy import is_build_failure
from vendor_crds.model.chart_values import Rendering
from vendor_crds.model.cluster import Cluster, Interim
from vendor_crds.model.order import Order
from vendor_crds.model.resources import Owner, OwnerId

_VALUES = ("ConfigMap", "Secret")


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
    """A release is upgraded as soon as it has either its new chart or its new values."""
    for owner_id in filter(before.renderings.__contains__, after.renderings):
        old, new = before.owner_by_id[owner_id], after.owner_by_id[owner_id]
        assert old.release and new.release
        has_same_chart = old.release.chart_digest == new.release.chart_digest
        if has_same_chart or old.release.values_digest == new.release.values_digest:
            continue
        race = _Race(old, new, before, after)
        running, coming = before.renderings[owner_id], after.renderings[owner_id]
        if race.chart_may_lead():
            why = f"{new.label} may get its new chart before its new values"
            yield from ((new, interim) for interim in _upgrade(coming, running, why))
        if race.values_may_lead():
            why = f"{new.label} may get its new values while it has its old chart"
            yield from ((new, interim) for interim in _upgrade(running, coming, why))


def _upgrade(
    chart_of: Callable[[], Rendering], values_of: Callable[[], Rendering], why: str
) -> Iterator[Interim]:
    try:
        resources = chart_of().resources_with(values_of().values)
    except Failure as failure:
        # An upgrade that does not render deletes nothing. Trouble on our side proves no such thing.
        if not is_build_failure(failure):
            yield Interim(None, f"{why}, which was not rendered: {failure.finding.cause}")
        return
    yield Interim(resources, f"{why}. That upgrade lacks it, so Helm deletes it")


class _Race:
    """Between the owners that bring a release its new chart, and those that bring its values."""

    def __init__(self, old: Owner, new: Owner, before: Cluster, after: Cluster) -> None:
        assert old.release and new.release and new.definition
        earlier = {one.id: one.body for one in before.inputs.get(old.id, ())}
        inputs = after.inputs.get(new.id, ())
        # An object that the old HelmRelease does not name has no effect before the new one arrives.
        changed = [one for one in inputs if earlier.get(one.id, one.body) != one.body]
        self._chart = [one.owner for one in changed if one.kind not in _VALUES]
        self._values = [one.owner for one in changed if one.kind in _VALUES]
        for fields, owners in (
            (("chart", "chartRef"), self._chart),
            (("values", "valuesFrom"), self._values),
        ):
            if any(old.spec.get(field) != new.spec.get(field) for field in fields):
                owners.append(new.definition.owner)
        self._order = Order(after)
        # No owner brings a chart in git, or the newest of a range. The source does so by itself.
        self._is_fetched = not self._chart
        self._is_held = any(one.is_suspended_source for one in inputs) or (
            self._is_fetched and old.release.chart_revision == new.release.chart_revision
        )

    def chart_may_lead(self) -> bool:
        return not self._is_held and (self._is_fetched or self._may_lead(self._chart, self._values))

    def values_may_lead(self) -> bool:
        return self._is_held or self._is_fetched or self._may_lead(self._values, self._chart)

    def _may_lead(self, firsts: Sequence[Owner], seconds: Sequence[Owner]) -> bool:
        """What one owner applies arrives together."""
        return any(
            first.id != second.id and not self._order.waits_for(first, second)
            for first in firsts
            for second in seconds
        )
