"""What a controller has at hand while it builds one owner: files, downloads and its cluster."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from vendor_crds.artifacts.remotes import repository_name
from vendor_crds.controllers.index import Index, Reference, Served
from vendor_crds.controllers.lookups import Lookups
from vendor_crds.controllers.recorder import Recorder, Workshop
from vendor_crds.kube.values import text_at
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.flux import Behaviour, Flux
from vendor_crds.model.gaps import Reads
from vendor_crds.model.resources import Owner, OwnSource, Resource
from vendor_crds.model.root import Root
from vendor_crds.settings import ClusterSettings


class Site(NamedTuple):
    """What all the builds of one cluster share."""

    workshop: Workshop
    root: Root
    settings: ClusterSettings
    # The Flux that the root or the settings name.
    flux: Flux
    # The cluster that runs before this revision, if it is the head of a change.
    running: Cluster | None

    @classmethod
    def of(cls, workshop: Workshop, root: Root, settings: ClusterSettings) -> Site:
        flux = Flux.of_instance(root.instance) if root.instance else Flux()
        base = workshop.base.clusters if workshop.base else ()
        running = next((one for one in base if one.path == root.path), None)
        flux = flux._replace(version=flux.version or settings.flux_version)
        return cls(workshop, root, settings, flux, running)


class Scope(Recorder):
    """It remembers each answer, since the owner is built again if one of them changes."""

    def __init__(
        self, site: Site, definition: Resource, indexes: Sequence[Index], *, is_early: bool = False
    ) -> None:
        self.definition = definition
        super().__init__(site.workshop, Owner.defined_by(definition), site.root.path)
        self.root, self.settings, self.running = site.root, site.settings, site.running
        self.own_sources: list[OwnSource] = []
        self.lookups = Lookups(indexes, definition.owner.destination, site.flux)
        self._site, self._indexes = site, indexes
        # True while the charts that bring CRDs are still being rendered.
        self._is_early = is_early
        self.is_postponed = False
        # Whether it has asked to be built after those charts, even if in vain.
        self.waits_for_crds = False
        self.note(definition)

    def anew(self) -> Scope:
        """For building the same owner once more."""
        return Scope(self._site, self.definition, self._indexes)

    def find(self, asker: Resource, kind: str, name: str, namespace: str = "") -> Resource | None:
        """An object of the asker's cluster, by default in the asker's namespace."""
        reference = Reference(asker.owner.destination, kind, namespace or asker.namespace, name)
        answer = self.lookups.find(reference)
        return answer and self.note(answer)

    def matching(self, kind: str, name: str, namespace: str = "*") -> list[Resource]:
        """The objects of the owner's own cluster that match these globs. It does not read them."""
        return self.lookups.match(
            Reference(self.definition.owner.destination, kind, namespace, name)
        )

    def served(self, destination: str, groups: Iterable[str]) -> frozenset[Served]:
        """What the cluster's CRDs add to a chart's Capabilities."""
        return self.lookups.serve((destination, frozenset(groups)))

    def behaviour(self) -> Behaviour:
        """That of the Flux which reconciles the owner."""
        return self.lookups.behave()

    def reads(self) -> Reads:
        behaviour = self.lookups.behaviour
        asked = {"Flux's release and feature gates": list(behaviour)} if behaviour else {}
        return super().reads() | Reads(objects=asked)

    @property
    def looked_up(self) -> list[Resource]:
        """The objects that were looked up by name."""
        return [resource for resource in self.lookups.found.values() if resource]

    @cached_property
    def own_addresses(self) -> set[str]:
        """The names under which the cluster knows this repository. Empty if none is known."""
        if self.fleet:
            return set(self.checkout.remotes)
        destination = self.definition.owner.destination
        sources = (
            self.lookups.find(Reference(destination, *one)) for one in sorted(self.root.sources)
        )
        urls = (
            repository_name(text_at(source.body, "spec", "url")) for source in sources if source
        )
        return {*self.checkout.remotes, *self.root.addresses, *urls} - {""}

    def postpone(self) -> bool:
        """Ask to be built after the other charts. False if their turn is over already."""
        self.waits_for_crds, self.is_postponed = True, self._is_early
        return self.is_postponed

    def is_current(self, indexes: Sequence[Index]) -> bool:
        """Whether these indexes give the same answers as the build got."""
        return not self.is_postponed and self.lookups.are_current(indexes)
