"""What a controller has at hand while it builds one owner, and what it answers with."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vendor_crds.kube.values import Json
from vendor_crds.model.gaps import Gap
from vendor_crds.model.resources import Owner, Resource
from vendor_crds.settings import ClusterSettings

if TYPE_CHECKING:
    from vendor_crds.artifacts.checkout import Checkout
    from vendor_crds.controllers.toolbox import Toolbox
    from vendor_crds.model.root import Root


class Reference(NamedTuple):
    destination: str
    kind: str
    namespace: str
    name: str


class Served(NamedTuple):
    """An entry that a CRD adds to a chart's Capabilities."""

    api_version: str
    # The label of the release whose templates render the CRD, if any.
    release: str


class Output(NamedTuple):
    owner: Owner
    resources: Sequence[Resource] = ()
    gaps: Sequence[Gap] = ()
    # The files of the checkout that went into it.
    files: Collection[Path] = ()


@dataclass
class Scope:
    tools: Toolbox
    checkout: Checkout
    root: Root
    settings: ClusterSettings
    resolve: Callable[[Reference], Resource | None]
    # Gives the API versions of a destination's CRDs in one group.
    resolve_group: Callable[[str, str], frozenset[Served]]
    # True while the charts that bring CRDs are still being rendered.
    is_early: bool = False
    is_postponed: bool = False
    # Every object that was asked for. If an answer changes, the owner has to be built again.
    asked: dict[Reference, Resource | None] = field(default_factory=dict)
    asked_groups: dict[tuple[str, str], frozenset[Served]] = field(default_factory=dict)
    # The Flux sources that the checkout has stood in for.
    own_sources: list[Resource] = field(default_factory=list)

    def find(self, asker: Resource, kind: str, name: str, namespace: str = "") -> Resource | None:
        """An object of the asker's cluster, by default in the asker's namespace."""
        reference = Reference(asker.owner.destination, kind, namespace or asker.namespace, name)
        if reference not in self.asked:
            self.asked[reference] = self.resolve(reference)
        return self.asked[reference]

    def served(self, destination: str, groups: Iterable[str]) -> list[Served]:
        """What the cluster's CRDs add to a chart's Capabilities."""
        answers = {(destination, group): self.resolve_group(destination, group) for group in groups}
        self.asked_groups |= answers
        return [name for names in answers.values() for name in names]

    def postpone(self) -> bool:
        """Ask to be built after the other charts. False if their turn is over already."""
        self.is_postponed = self.is_early
        return self.is_postponed

    def digest(self, *inputs: Json) -> str:
        """Of these inputs, and of the objects that were asked for."""
        found = [resource and content_of(resource) for resource in self.asked.values()]
        return digest(*inputs, found)


def content_of(resource: Resource) -> Json:
    return {key: value for key, value in resource.body.items() if key != "metadata"}


def digest(*inputs: Json) -> str:
    return sha256(json.dumps(inputs, sort_keys=True, default=repr).encode()).hexdigest()
