"""What owners build while only a part of a change has reached them. They delete by that, too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from vendor_crds.cluster.reconciler import Reconciler
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import Json, dig
from vendor_crds.kustomize.scratch_copy import is_build_failure
from vendor_crds.model.chart_values import Rendering
from vendor_crds.model.cluster import Cluster, Interim
from vendor_crds.model.ignore_rules import as_delivered
from vendor_crds.model.order import Order
from vendor_crds.model.resources import Owner, OwnerId, Resource

_VALUES = ("ConfigMap", "Secret")
_CHART_FIELDS = (("spec", "chart"), ("spec", "chartRef"))
_VALUES_FIELDS = (("spec", "values"), ("spec", "valuesFrom"))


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
    order = Order(after)
    for owner_id in filter(before.renderings.__contains__, after.renderings):
        old, new = before.owner_by_id[owner_id], after.owner_by_id[owner_id]
        assert old.release and new.release
        if old.release.values_digest == new.release.values_digest:
            continue
        race = _Race(old, new, before, after, order)
        if race.splits_values:
            why = "it gets only some of its new values, and that mix was not rendered"
            remedy = "Remove the mark, or narrow the `ignore` rule, that holds the others back."
            yield new, Interim(None, why, remedy=remedy)
            continue
        if old.release.chart_digest == new.release.chart_digest:
            continue
        running, coming = before.renderings[owner_id], after.renderings[owner_id]
        if race.chart_may_lead():
            why = f"{new.label} may get its new chart before its new values"
            if race.keeps_values:
                why = f"{new.label} gets its new chart, and keeps its old values"
            yield from ((new, one) for one in _upgrade(coming, running, why, race.keeps_values))
        if race.values_may_lead():
            why = f"{new.label} may get its new values while it has its old chart"
            if race.keeps_chart:
                why = f"{new.label} gets its new values, and keeps its old chart"
            yield from ((new, one) for one in _upgrade(running, coming, why, race.keeps_chart))


def _upgrade(
    chart_of: Callable[[], Rendering], values_of: Callable[[], Rendering], why: str, is_final: bool
) -> Iterator[Interim]:
    try:
        resources = chart_of().resources_with(values_of().values)
    except Failure as failure:
        # An upgrade that does not render deletes nothing. Trouble on our side proves no such thing.
        if not is_build_failure(failure):
            yield Interim(None, f"{why}, which was not rendered: {failure.finding.cause}")
        elif is_final:
            yield Interim(None, f"{why}, which fails: {failure.finding.cause}", is_dead_end=True)
        return
    yield Interim(resources, f"{why}. That upgrade lacks it, so Helm deletes it")


class _Carrier(NamedTuple):
    """An object that brings a release its chart or its values, in these parts of it."""

    old: Resource
    new: Resource
    paths: Sequence[tuple[str, ...]]

    def part_of(self, body: Json) -> list[Json]:
        return [dig(body, *path) for path in self.paths]

    @property
    def changes(self) -> bool:
        return self.part_of(self.old.body) != self.part_of(self.new.body)

    @property
    def _delivered(self) -> list[Json]:
        """What is left of the change after a mark or an `ignore` rule."""
        is_frozen = bool(self.new.update_opt_out)
        return self.part_of(self.old.body if is_frozen else as_delivered(self.new, self.old))

    @property
    def is_held(self) -> bool:
        """Whether any of the change is kept from the cluster."""
        return self._delivered != self.part_of(self.new.body)

    @property
    def arrives(self) -> bool:
        """Whether any of the change reaches the cluster."""
        return self._delivered != self.part_of(self.old.body)

    @property
    def changes_by_variable(self) -> bool:
        with suppress(Failure):
            old, new = (
                self.part_of(
                    yamlio.load_first(one.origin.document.text) if one.origin.document else None
                )
                for one in (self.old, self.new)
            )
            return self.new.is_substituted and old == new and "${" in repr(new)
        return False


class _Race:
    """Between the owners that bring a release its new chart, and those that bring its values."""

    def __init__(
        self, old: Owner, new: Owner, before: Cluster, after: Cluster, order: Order
    ) -> None:
        assert old.release and new.release and old.definition and new.definition
        self._before, self._after, self._order = before, after, order
        earlier = {one.id: one for one in before.inputs.get(old.id, ())}
        inputs = after.inputs.get(new.id, ())
        chart = [_Carrier(old.definition, new.definition, _CHART_FIELDS)]
        values = [_Carrier(old.definition, new.definition, _VALUES_FIELDS)]
        # An object that the old HelmRelease does not name has no effect before the new one arrives.
        for one in (one for one in inputs if one.id in earlier):
            (values if one.kind in _VALUES else chart).append(_Carrier(earlier[one.id], one, [()]))
        self._chart, self._values = ([one for one in own if one.changes] for own in (chart, values))
        # No owner brings a chart in git, or the newest of a range. The source does so by itself.
        self._is_fetched = not self._chart
        self.keeps_values = any(one.is_held for one in self._values)
        self.splits_values = self.keeps_values and any(one.arrives for one in self._values)
        self.keeps_chart = (
            any(one.is_held for one in self._chart)
            or any(one.is_suspended_source for one in inputs)
            or (self._is_fetched and old.release.chart_revision == new.release.chart_revision)
        )

    def chart_may_lead(self) -> bool:
        return not self.keeps_chart and (
            self.keeps_values or self._is_fetched or self._may_lead(self._chart, self._values)
        )

    def values_may_lead(self) -> bool:
        return not self.keeps_values and (
            self.keeps_chart or self._is_fetched or self._may_lead(self._values, self._chart)
        )

    def _may_lead(self, firsts: Sequence[_Carrier], seconds: Sequence[_Carrier]) -> bool:
        """What one owner applies arrives together, unless a part of it waits for a variable."""
        if any(map(self._lags, seconds)) and not all(map(self._lags, firsts)):
            return True
        pairs = ((first.new.owner, second.new.owner) for first in firsts for second in seconds)
        return any(
            one.id != other.id and not self._order.waits_for(one, other) for one, other in pairs
        )

    def _lags(self, carrier: _Carrier) -> bool:
        """Whether its owner may meet the change while it still has the old variables."""
        old, new = carrier.old.owner, carrier.new.owner
        if not carrier.changes_by_variable:
            return False
        earlier = {one.id: one.body for one in self._before.inputs.get(old.id, ())}
        return old.spec.get("postBuild") != new.spec.get("postBuild") or any(
            earlier.get(one.id) != one.body and not self._order.waits_for(new, one.owner)
            for one in self._after.inputs.get(new.id, ())
            if one.kind in _VALUES
        )
