"""The rule for values that had an effect, and that a release's new chart ignores."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from vendor_crds.findings import Finding, some
from vendor_crds.judging.certainty import at_object
from vendor_crds.kube.values import dotted
from vendor_crds.model.chart_values import IgnoredValues
from vendor_crds.upgrade.change import ClusterChange

_REMEDY = "Look in the chart's release notes for what replaces it. Then move it, or remove it."


def doubts(change: ClusterChange, paths: Sequence[Path]) -> Iterator[Finding]:
    for ignored in change.built.ignored_values:
        definition = ignored.after.definition
        if definition and (not paths or definition.is_within(paths)):
            finding = Finding("warning", "value-ignored", "", _REMEDY, impact="risk")
            yield from _about_release(ignored, at_object(definition, finding))


def _about_release(ignored: IgnoredValues, finding: Finding) -> Iterator[Finding]:
    """One finding for each top-level key, since a whole branch is often renamed at once."""
    old, new = ignored.before.release, ignored.after.release
    assert old and new
    chart = f"{new.chart} {new.version}"
    if (old.chart, old.version) == (new.chart, new.version):
        chart = f"the changed chart {new.chart}"
    branches = defaultdict(list)
    for value in ignored.values:
        branches[value.path[0], value.place.holder].append(value)
    for (_, holder), values in branches.items():
        keys = some(f"`{dotted(value.path)}`" for value in values)
        source = f" from {holder}" if holder else ""
        cause = f"{chart} ignores {keys}{source}, which had an effect before"
        origin = values[0].place.origin
        yield finding._replace(cause=cause, file=origin.file, line=origin.line_of())
    if ignored.why_unfinished:
        cause = f"not every value was tried on {chart}: {ignored.why_unfinished}"
        remedy = "Compare the release's values with those that the new chart documents."
        yield finding._replace(cause=cause, remedy=remedy)
