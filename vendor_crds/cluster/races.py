"""Which parts of a change can reach a release before the others, and which never do."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import Json, dig
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.ignore_rules import as_delivered
from vendor_crds.model.order import Order
from vendor_crds.model.resources import Owner, Resource

_VALUES = ("ConfigMap", "Secret")
_CHART_FIELDS = (("spec", "chart"), ("spec", "chartRef"))
_VALUES_FIELDS = (("spec", "values"), ("spec", "valuesFrom"))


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


class Race:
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
