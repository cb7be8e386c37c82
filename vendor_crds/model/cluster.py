"""All that one cluster receives."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from vendor_crds.model.chart_values import IgnoredValues, Rendering
from vendor_crds.model.flux import Flux
from vendor_crds.model.gaps import Gap
from vendor_crds.model.resources import Owner, OwnerId, Resource, ResourceId


class Interim(NamedTuple):
    # None if it could not be built here.
    resources: Sequence[Resource] | None
    # How it comes about, and what the owner does to the other objects.
    why: str
    # Whether Helm refuses it, and the change never gets further.
    is_dead_end: bool = False


@dataclass(frozen=True, eq=False)
class Cluster:
    name: str
    resources: tuple[Resource, ...] = ()
    gaps: tuple[Gap, ...] = ()
    owners: tuple[Owner, ...] = ()
    # Its root's folder in the repository.
    path: str = ""
    # False when no Flux or Argo CD object was found, and the repository's files stand in for one.
    has_root: bool = True
    # What an owner builds while only a part of the change has reached it.
    interim: Mapping[OwnerId, Sequence[Interim]] = field(default_factory=dict)
    # The CRDs of kustomizations that no cluster applies. They are not among `resources`.
    bootstrap: tuple[Resource, ...] = ()
    # The names of the repository's files that its builds have read.
    files: frozenset[str] = frozenset()
    # Of each release that was rendered. A call may have to render it again, and may then fail.
    renderings: Mapping[OwnerId, Callable[[], Rendering]] = field(default_factory=dict)
    # Why a release's values fail its chart's schema, if only an install or an upgrade checks that.
    schema_complaints: Mapping[OwnerId, str] = field(default_factory=dict)
    # Of the head of a change: what its new charts ignore.
    ignored_values: tuple[IgnoredValues, ...] = ()
    # The sources, ConfigMaps and Secrets that each owner's build has looked up.
    inputs: Mapping[OwnerId, Sequence[Resource]] = field(default_factory=dict)
    # The Flux that runs on each destination.
    flux: Mapping[str, Flux] = field(default_factory=dict)

    def flux_of(self, resource: Resource) -> Flux:
        """The one on the cluster that receives this object."""
        return self.flux.get(resource.owner.destination, Flux())

    @cached_property
    def crds(self) -> list[Resource]:
        return [resource for resource in self.resources if resource.is_crd]

    @cached_property
    def by_id(self) -> Mapping[ResourceId, list[Resource]]:
        grouped = defaultdict(list)
        for resource in self.resources:
            grouped[resource.id].append(resource)
        return dict(grouped)

    @cached_property
    def by_kind(self) -> Mapping[tuple[str, str], list[Resource]]:
        grouped = defaultdict(list)
        for resource in self.resources:
            grouped[resource.key[:2]].append(resource)
        return dict(grouped)

    @cached_property
    def owner_by_definition(self) -> Mapping[ResourceId, Owner]:
        return {owner.definition.id: owner for owner in self.owners if owner.definition}

    @cached_property
    def owner_by_id(self) -> Mapping[OwnerId, Owner]:
        return {owner.id: owner for owner in self.owners}


def counterpart(resource: Resource, candidates: Sequence[Resource]) -> Resource | None:
    """The one of the same owner, or else of the same file, or else the first."""

    def distance(other: Resource) -> tuple[bool, bool]:
        return other.owner.id != resource.owner.id, other.file != resource.file

    return min(candidates, key=distance, default=None)


def paired(befores: list[Cluster], afters: list[Cluster]) -> Iterator[tuple[Cluster, Cluster]]:
    """Each cluster of the head that the base has too, with its earlier self."""
    for after in list(afters):
        matching = [before for before in befores if before.path == after.path]
        matching += (before for before in befores if before.name == after.name)
        if matching:
            befores.remove(matching[0])
            afters.remove(after)
            yield after, matching[0]
    if len(befores) == 1 and not befores[0].has_root:
        yield from ((after, befores[0]) for after in afters)
    elif len(befores) == len(afters) == 1 and afters[0].has_root:
        yield afters[0], befores[0]  # The cluster's folder is renamed.
