"""What one build has asked about its cluster, with the answers that it got."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from vendor_crds.controllers.index import Index, Reference, Served
from vendor_crds.model.flux import Behaviour, Flux
from vendor_crds.model.resources import Resource

# A destination, and some API groups.
Groups = tuple[str, frozenset[str]]


class Lookups:
    """`indexes` hold the cluster's objects as far as they are built, the most recent first.

    `destination` is where the owner's definition is, and `named` the Flux that is named for that.
    """

    def __init__(self, indexes: Sequence[Index], destination: str, named: Flux) -> None:
        self._indexes, self._destination, self._named = indexes, destination, named
        self.found: dict[Reference, Resource | None] = {}
        self.matched: dict[Reference, list[Resource]] = {}
        self.served: dict[Groups, frozenset[Served]] = {}
        self.behaviour: Behaviour | None = None

    def find(self, reference: Reference) -> Resource | None:
        if reference not in self.found:
            self.found[reference] = find(reference, self._indexes)
        return self.found[reference]

    def match(self, pattern: Reference) -> list[Resource]:
        if pattern not in self.matched:
            oldest_first = (index.matching(pattern) for index in reversed(self._indexes))
            matches = {match.key: match for own in oldest_first for match in own}
            self.matched[pattern] = [matches[key] for key in sorted(matches)]
        return self.matched[pattern]

    def serve(self, key: Groups) -> frozenset[Served]:
        if key not in self.served:
            self.served[key] = frozenset(
                one for index in self._indexes for one in index.served(*key)
            )
        return self.served[key]

    def behave(self) -> Behaviour:
        if self.behaviour is None:
            self.behaviour = flux_on(self._destination, self._named, self._indexes).behaviour
        return self.behaviour

    def asking(
        self,
        found: Iterable[Reference],
        matched: Iterable[Reference],
        served: Iterable[Groups],
        behaviour: object,
        indexes: Sequence[Index] | None = None,
    ) -> Lookups:
        """New answers to these questions."""
        again = Lookups(
            self._indexes if indexes is None else indexes, self._destination, self._named
        )
        for reference in found:
            again.find(reference)
        for pattern in matched:
            again.match(pattern)
        for key in served:
            again.serve(key)
        if behaviour:
            again.behave()
        return again

    def are_current(self, indexes: Sequence[Index]) -> bool:
        """Whether these indexes give the same answers."""
        now = self.asking(self.found, self.matched, self.served, self.behaviour, indexes)
        return (
            (now.served, now.behaviour) == (self.served, self.behaviour)
            and _same(now.found.values(), self.found.values())
            and all(_same(now.matched[key], then) for key, then in self.matched.items())
        )


def find(reference: Reference, indexes: Sequence[Index]) -> Resource | None:
    for index in indexes:
        if resource := index.find(reference):
            return resource
    return None


def flux_on(destination: str, named: Flux, indexes: Sequence[Index]) -> Flux:
    """`named` speaks only of the root's own cluster."""
    flux = Flux() if destination else named
    shown = [index for index in indexes if destination in index.parts_of_flux]
    # The most recent index that knows any part of Flux is taken to know them all.
    return shown[0].flux(destination, flux) if shown else flux


def _same(ours: Iterable[Resource | None], theirs: Iterable[Resource | None]) -> bool:
    return [one and one.body for one in ours] == [one and one.body for one in theirs]
