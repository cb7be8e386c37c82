"""What a controller has at hand while it builds one owner: files, downloads and its cluster."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

from vendor_crds.artifacts.remotes import repository_name
from vendor_crds.controllers.index import Index, Reference, Served
from vendor_crds.controllers.recorder import Recorder, Workshop
from vendor_crds.kube.values import text_at
from vendor_crds.model.flux import Behaviour, Flux
from vendor_crds.model.resources import Owner, OwnSource, Resource
from vendor_crds.model.root import Root
from vendor_crds.settings import ClusterSettings


class Scope(Recorder):
    """It remembers each answer, since the owner is built again if one of them changes.

    `indexes` hold the cluster's objects as far as they are built, the most recent first.
    """

    def __init__(
        self,
        workshop: Workshop,
        definition: Resource,
        root: Root,
        settings: ClusterSettings,
        indexes: Sequence[Index],
        *,
        is_early: bool = False,
    ) -> None:
        self.definition, self.owner = definition, Owner.defined_by(definition)
        super().__init__(workshop, self.owner, root.path)
        self.root, self.settings = root, settings
        base = workshop.base.clusters if workshop.base else ()
        # The cluster that runs before this revision, if it is the head of a change.
        self.running = next((one for one in base if one.path == root.path), None)
        self.own_sources: list[OwnSource] = []
        self._indexes = indexes
        # True while the charts that bring CRDs are still being rendered.
        self._is_early = is_early
        self._is_postponed = False
        self._found: dict[Reference, Resource | None] = {}
        self._matched: dict[Reference, list[Resource]] = {}
        self._served: dict[tuple[str, str], frozenset[Served]] = {}
        self._behaviour: Behaviour | None = None
        self._note_objects([definition])

    def find(self, asker: Resource, kind: str, name: str, namespace: str = "") -> Resource | None:
        """An object of the asker's cluster, by default in the asker's namespace."""
        reference = Reference(asker.owner.destination, kind, namespace or asker.namespace, name)
        if reference not in self._found:
            self._found[reference] = answer = find(reference, self._indexes)
            self._note_objects([answer] if answer else [])
        return self._found[reference]

    def matching(self, kind: str, name: str, namespace: str = "*") -> list[Resource]:
        """The objects of the owner's own cluster that match these globs. It does not read them."""
        pattern = Reference(self.definition.owner.destination, kind, namespace, name)
        if pattern not in self._matched:
            self._matched[pattern] = _matching(pattern, self._indexes)
        return self._matched[pattern]

    def use(self, resource: Resource) -> Resource:
        """Read one of the objects that `matching` gave."""
        self._note_objects([resource])
        return resource

    def served(self, destination: str, groups: Iterable[str]) -> list[Served]:
        """What the cluster's CRDs add to a chart's Capabilities."""
        keys = [(destination, group) for group in groups]
        self._served |= {key: _served(*key, self._indexes) for key in keys}
        return [entry for key in keys for entry in self._served[key]]

    def behaviour(self) -> Behaviour:
        """That of the Flux which reconciles the owner."""
        if self._behaviour is None:
            self._behaviour = self._flux(self._indexes).behaviour
            self._objects["Flux's release and feature gates"] = self._behaviour
        return self._behaviour

    def _flux(self, indexes: Sequence[Index]) -> Flux:
        return flux_on(self.definition.owner.destination, self.root, self.settings, indexes)

    @property
    def looked_up(self) -> list[Resource]:
        """The objects that were looked up by name."""
        return [resource for resource in self._found.values() if resource]

    @cached_property
    def own_addresses(self) -> set[str]:
        """The names under which the cluster knows this repository. Empty if none is known."""
        if self.fleet:
            return set(self.checkout.remotes)
        destination = self.definition.owner.destination
        references = [Reference(destination, *source) for source in self.root.sources]
        self._found |= {reference: find(reference, self._indexes) for reference in references}
        sources = filter(None, map(self._found.get, references))
        urls = (repository_name(text_at(source.body, "spec", "url")) for source in sources)
        return {*self.checkout.remotes, *self.root.addresses, *urls} - {""}

    def postpone(self) -> bool:
        """Ask to be built after the other charts. False if their turn is over already."""
        self._is_postponed = self._is_early
        return self._is_postponed

    def is_current(self, indexes: Sequence[Index]) -> bool:
        """Whether these indexes give the same answers as the build got."""
        return (
            not self._is_postponed
            and (self._behaviour is None or self._behaviour == self._flux(indexes).behaviour)
            and all(_same([find(key, indexes)], [then]) for key, then in self._found.items())
            and all(_same(_matching(key, indexes), then) for key, then in self._matched.items())
            and all(_served(*key, indexes) == then for key, then in self._served.items())
        )


def flux_on(
    destination: str, root: Root, settings: ClusterSettings, indexes: Sequence[Index]
) -> Flux:
    """The root and the settings speak of the root's own cluster, and its objects of any."""
    named = Flux()
    if not destination:
        named = Flux.of_instance(root.instance) if root.instance else named
        named = named._replace(version=named.version or settings.flux_version)
    parts = (index.parts_of_flux.get(destination, ()) for index in reversed(indexes))
    return named.shown_by({one.key: one for some in parts for one in some}.values())


def find(reference: Reference, indexes: Sequence[Index]) -> Resource | None:
    return next(filter(None, (index.find(reference) for index in indexes)), None)


def _matching(pattern: Reference, indexes: Sequence[Index]) -> list[Resource]:
    matches = {match.key: match for index in reversed(indexes) for match in index.matching(pattern)}
    return [matches[key] for key in sorted(matches)]


def _served(destination: str, group: str, indexes: Sequence[Index]) -> frozenset[Served]:
    return frozenset(entry for index in indexes for entry in index.served(destination, group))


def _same(ours: Sequence[Resource | None], theirs: Sequence[Resource | None]) -> bool:
    return [one and one.body for one in ours] == [one and one.body for one in theirs]
