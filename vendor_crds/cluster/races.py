"""Which parts of a change can reach a release before the others, and which never do."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import Json, JsonObject, dig, merged
from vendor_crds.model.chart_values import Rendering
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.ignore_rules import as_delivered
from vendor_crds.model.order import Order
from vendor_crds.model.resources import Owner, Resource

_VALUES = ("ConfigMap", "Secret")
_CHART_FIELDS = (("spec", "chart"), ("spec", "chartRef"))
_VALUES_FIELDS = (("spec", "values"), ("spec", "valuesFrom"))
_DATA_FIELDS = (("data",), ("stringData",), ("binaryData",))


class Stage(NamedTuple):
    """An upgrade with only a part of the change. Either call may fail."""

    chart: Callable[[], Rendering]
    values: Callable[[], JsonObject]
    why: str
    # Whether the rest of the change is held back.
    is_final: bool = False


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
    def delivered(self) -> Resource:
        """What a suspension, a mark or an `ignore` rule leaves of the change."""
        if self.new.update_opt_out or self.new.owner.is_suspended:
            return self.old
        return replace(self.new, body=as_delivered(self.new, self.old))

    @property
    def is_held(self) -> bool:
        """Whether any of the change is kept from the cluster."""
        return self.part_of(self.delivered.body) != self.part_of(self.new.body)

    @property
    def arrives(self) -> bool:
        """Whether any of the change reaches the cluster."""
        return self.part_of(self.delivered.body) != self.part_of(self.old.body)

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


class Arrival:
    """Between the owners that bring a release its new chart, and those that bring its values."""

    def __init__(
        self, old: Owner, new: Owner, before: Cluster, after: Cluster, order: Order
    ) -> None:
        assert old.release and new.release and old.definition and new.definition
        self._new, self._before, self._after, self._order = new, before, after, order
        self._running, self._coming = before.renderings[old.id], after.renderings[new.id]
        self._has_new_chart = old.release.chart_digest != new.release.chart_digest
        self._has_new_values = old.release.values_digest != new.release.values_digest
        earlier = {one.id: one for one in before.inputs.get(old.id, ())}
        inputs = after.inputs.get(new.id, ())
        self._inputs = (*earlier.values(), *inputs)
        chart = [_Carrier(old.definition, new.definition, _CHART_FIELDS)]
        values = [_Carrier(old.definition, new.definition, _VALUES_FIELDS)]
        # An object that the old HelmRelease does not name has no effect before the new one arrives.
        for one in (one for one in inputs if one.id in earlier):
            if one.kind in _VALUES:
                values.append(_Carrier(earlier[one.id], one, _DATA_FIELDS))
            else:
                chart.append(_Carrier(earlier[one.id], one, [()]))
        self._chart, self._values = ([one for one in own if one.changes] for own in (chart, values))
        # No owner brings a chart in git, or the newest of a range. The source does so by itself.
        self._is_fetched = not self._chart
        self._keeps_chart = (
            any(one.is_held for one in self._chart)
            or any(one.is_suspended_source for one in inputs)
            or (self._is_fetched and old.release.chart_revision == new.release.chart_revision)
        )

    def stages(self) -> Iterator[Stage]:
        if self._has_new_chart and self._has_new_values:
            yield from self._halves()
        yield from self._mixes()

    def _halves(self) -> Iterator[Stage]:
        """The new chart with the old values, and the old chart with the new ones."""
        running, coming, label = self._running, self._coming, self._new.label
        keeps_chart = self._keeps_chart
        keeps_values = bool(self._values) and not any(one.arrives for one in self._values)
        if not keeps_chart and (
            keeps_values or self._is_fetched or self._may_lead(self._chart, self._values)
        ):
            why = f"{label} may get its new chart before its new values"
            if keeps_values:
                why = f"{label} gets its new chart, and keeps its old values"
            yield Stage(coming, lambda: running().values, why, keeps_values)
        if not keeps_values and (
            keeps_chart or self._is_fetched or self._may_lead(self._values, self._chart)
        ):
            why = f"{label} may get its new values while it has its old chart"
            if keeps_chart:
                why = f"{label} gets its new values, and keeps its old chart"
            yield Stage(running, lambda: coming().values, why, keeps_chart)

    def _mixes(self) -> Iterator[Stage]:
        """Some of the new values, with old ones for the rest."""
        carriers, label = self._values, self._new.label
        chart = self._running if self._has_new_chart and self._keeps_chart else self._coming
        arriving = [one for one in carriers if one.arrives]
        if arriving and any(one.is_held for one in carriers):
            why = f"{label} gets only some of its new values"
            yield Stage(chart, partial(self._values_after, arriving), why, is_final=True)
        for first in arriving:
            # What its owner brings too, or waits for, is there with it.
            ahead = [one for one in arriving if one is first or not self._may_lead([first], [one])]
            if len(ahead) < len(arriving):
                why = f"{label} may get its new values in {first.new.label} before the others"
                yield Stage(chart, partial(self._values_after, ahead), why)

    def _values_after(self, arrived: Sequence[_Carrier]) -> JsonObject:
        """The release's values once only these carriers have been applied."""
        from vendor_crds.controllers.helm_release.helm_values import values_of

        definition = self._new.definition
        assert definition
        live = (
            *self._inputs,
            definition,
            *(one.old for one in self._values),
            *(one.delivered for one in arrived),
        )
        latest = {(one.kind, one.name): one for one in live}
        release = latest[definition.kind, definition.name]
        values = values_of(release, lambda kind, name: latest.get((kind, name))).merged
        return merged(self._running().values, values) if self._new.preserves_values else values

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
