"""Asking Helm what one chart makes of other values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import count

from vendor_crds.controllers.helm_release.ignored import edits
from vendor_crds.controllers.helm_release.ignored.facts import Facts, Noise, facts_of
from vendor_crds.fetch.unpack import Budget
from vendor_crds.findings import Failure
from vendor_crds.helm.package import load_chart, read_values
from vendor_crds.kube.values import FieldPath, Json, JsonObject, as_text, value_at
from vendor_crds.kustomize.scratch_copy import is_build_failure
from vendor_crds.model.chart_values import Rendering

# For each of the two charts.
_MOST_TRIALS = 400
_UNREAD_KEY = "vendorCrdsTrial"


class Trials:
    def __init__(self, rendering: Rendering) -> None:
        self.values = rendering.values
        self._rendering = rendering
        self._counter = count(1)
        self._app_version = self._own_image_tag()
        # With its noise, which it takes another render to find.
        self.raw = self._facts(self.values)

    def _own_image_tag(self) -> str:
        """Empty if the values name it too, since the tag may then be theirs."""
        about = read_values(self._rendering.chart_files()["Chart.yaml"], "Chart.yaml")
        version = as_text(about.get("appVersion")).removeprefix("v")
        return "" if version in repr(self.values) else version

    def _facts(self, values: JsonObject) -> Facts:
        facts: Facts = Counter()
        for fact, number in facts_of(self._rendering.render(values)).items():
            if self._app_version and fact.path[-2:-1] == ("image",):
                fact = fact._replace(text=fact.text.replace(self._app_version, "VERSION"))
            facts[fact] += number
        return facts

    def _tried(self, values: JsonObject) -> Facts | None:
        if next(self._counter) > _MOST_TRIALS:
            raise Failure("limit-exceeded", f"that takes more than {_MOST_TRIALS} runs of Helm")
        try:
            return self._facts(values)
        except Failure as failure:
            if is_build_failure(failure):
                return None
            raise

    @cached_property
    def _noise(self) -> Noise:
        # A key that no chart reads changes a hash of all the values. A few charts refuse it.
        again = self._tried(self.values | {_UNREAD_KEY: {}}) or self._tried(dict(self.values))
        return Noise(self.raw, again or self.raw)

    @cached_property
    def output(self) -> Facts:
        return self._noise.removed_from(self.raw)

    def output_with(self, values: JsonObject) -> Facts | None:
        """None if Helm refuses them."""
        if values is self.values:
            return self.output
        facts = self._tried(values)
        return None if facts is None else self._noise.removed_from(facts)

    def default_at(self, path: FieldPath) -> Json:
        return value_at(self._defaults, path)

    @cached_property
    def _defaults(self) -> JsonObject:
        return load_chart(self._rendering.chart_files(), Budget()).effective_values({})

    def reads(
        self, values: JsonObject, path: FieldPath, others: Iterable[Json] = ()
    ) -> bool | None:
        """Whether the output is another without the value, or with one of `others` in its place.

        None if Helm refuses the values as they are.
        """
        if (output := self.output_with(values)) is None:
            return None
        return self.output_with(edits.without(values, path)) != output or any(
            self.output_with(edits.with_value(values, path, other)) != output for other in others
        )
