"""The account of a change: all that differs, and what of it no rule has settled.

`safe` is never what remains when no rule spoke. Each item starts out open, and one that is still
open at the end makes the verdict `unknown`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from vendor_crds.findings import Finding
from vendor_crds.judging.built_in import goes_to_the_server
from vendor_crds.judging.certainty import at_object
from vendor_crds.judging.questions import question_about
from vendor_crds.judging.reporting import gap_finding
from vendor_crds.model.gaps import Gap
from vendor_crds.model.resources import Resource
from vendor_crds.upgrade.change import ClusterChange, Departure
from vendor_crds.upgrade.crd_changes import about
from vendor_crds.upgrade.crd_update import CrdUpdate
from vendor_crds.upgrade.flux_changes import meets_another_flux

Item = Resource | Departure | CrdUpdate | Gap

_VENDOR_THE_CRD = (
    "Vendor its CRD into a folder that no cluster applies: "
    "`vendor-crds add ADDRESS only=crds --to bootstrap/crds`."
)


class Account:
    """That of one cluster. With `paths`, only the objects written or built there are on it."""

    def __init__(self, change: ClusterChange, paths: Sequence[Path]) -> None:
        def is_listed(resource: Resource) -> bool:
            return not paths or resource.is_within(paths)

        # The objects that are new or changed, or whose CRD is.
        self.objects = [
            resource
            for resource in change.after.resources
            if not resource.is_crd and is_listed(resource) and _is_touched(resource, change)
        ]
        self.departures = [
            one for one in change.departures if one.resource.is_crd or is_listed(one.resource)
        ]
        self.crds = change.crd_updates
        self.gaps = [*change.built.gaps, *change.closed_gaps]
        items: Iterable[Item] = (*self.objects, *self.departures, *self.crds, *self.gaps)
        self._open = dict.fromkeys(items)
        self._doubts: list[Finding] = []

    def settle(self, item: Item, *, but: Iterable[Finding] = ()) -> None:
        """A rule has judged the item. `but` is what it could not decide."""
        self._open.pop(item, None)
        self.add_doubts(but)

    def add_doubts(self, doubts: Iterable[Finding]) -> None:
        self._doubts += doubts

    def remainder(self) -> Iterator[Finding]:
        return undecided([*self._doubts, *map(_unjudged, self._open)])


def undecided(doubts: Iterable[Finding]) -> Iterator[Finding]:
    """These findings rule out `safe`, unless they are accepted."""
    return (doubt._replace(level="warning", is_undecided=True) for doubt in doubts)


def _is_touched(resource: Resource, change: ClusterChange) -> bool:
    if resource in change.untouched:
        return False
    earlier = change.earlier(resource)
    if earlier is None or earlier.differs_from(resource):
        return True
    if meets_another_flux(resource, change):
        return True
    if goes_to_the_server(resource) and question_about(resource, earlier, *change.kube_versions):
        return True  # It meets another version of Kubernetes, or is applied in another way.
    return any(update.is_change for update in change.updates_for(resource, earlier))


def _unjudged(item: Item) -> Finding:
    if isinstance(item, Gap):
        return gap_finding(item, "warning")
    if isinstance(item, CrdUpdate):
        return about(item.new.crd, "unclassified", "risk", "no rule has judged its change")
    if isinstance(item, Departure):
        cause = "it leaves its owner, and no rule has judged what follows"
        return at_object(item.resource, Finding("warning", "not-checked", cause))
    cause = f"it was not checked, since no build holds the CRD of {item.kind} in {item.group}"
    return at_object(item, Finding("warning", "not-checked", cause, _VENDOR_THE_CRD), "kind")
