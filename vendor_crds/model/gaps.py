"""The parts of a cluster that could not be built, and what a build has read."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from vendor_crds.findings import Failure
from vendor_crds.kube.objects import Origin
from vendor_crds.kube.values import Json
from vendor_crds.kube.yamlio import Document
from vendor_crds.model.resources import GroupKind, Owner
from vendor_crds.rules import Rule

ANY_GROUP = "*"


@dataclass(frozen=True)
class Reads:
    """What a build looked at, each thing with what it held. Equal reads give equal builds."""

    # The repository's files by name, each with the id of its content.
    files: Mapping[str, str] = field(default_factory=dict)
    # The cluster's objects, by kind and name, without the fields that decide nothing.
    objects: Mapping[str, Json] = field(default_factory=dict)
    # Each download's reference, with the digest or commit that it led to.
    downloads: Mapping[str, str] = field(default_factory=dict)

    def __or__(self, other: Reads) -> Reads:
        return Reads(
            {**self.files, **other.files},
            {**self.objects, **other.objects},
            {**self.downloads, **other.downloads},
        )

    def differences(self, other: Reads) -> list[str]:
        """The files and objects that only one of the two has read, or that held something else."""
        return [
            name
            for ours, theirs in ((self.files, other.files), (self.objects, other.objects))
            for name in sorted(ours.keys() | theirs.keys())
            if name not in ours or name not in theirs or ours[name] != theirs[name]
        ]


GapKind = Literal[
    # The real program refuses it, so Flux would fail too.
    "failed",
    # Something that it needs is out of reach from here. Flux may well succeed.
    "unavailable",
    # It was built, but without something that the cluster will take into account.
    "partial",
    # A chart was rendered, but values that git does not show may change what it holds.
    "values-hidden",
]


@dataclass(frozen=True, eq=False)
class Gap:
    """A part of a cluster that could not be built."""

    owner: Owner
    reason: str
    kind: GapKind = "unavailable"
    remedy: str = ""
    origin: Origin = field(default_factory=Origin)
    # What it read and what it may read. A change touches the gap if these differ.
    reads: Reads = field(default_factory=Reads)
    # The kinds of object that it can hold. None stands for any.
    kinds: frozenset[GroupKind] | None = None
    # What tells it from its owner's other gaps. Empty if it is the owner's whole build.
    part: str = ""
    # The rule of the failure behind it.
    rule: Rule = "not-built"
    # The files and sources that no build reads, if it may hide an owner that does.
    unclaimed: Reads = field(default_factory=Reads)

    @classmethod
    def of(cls, owner: Owner, failure: Failure, kind: GapKind, origin: Origin, reads: Reads) -> Gap:
        """`origin` serves when the failure has no place of its own."""
        problem = failure.finding
        if problem.file:
            origin = Origin(problem.file, Document(b"", problem.line) if problem.line else None)
        return cls(owner, problem.cause, kind, problem.remedy, origin, reads, rule=problem.rule)

    @property
    def is_partial(self) -> bool:
        """Whether its owner was built all the same."""
        return self.kind in ("partial", "values-hidden")

    def may_hold(self, group: str, kind: str) -> bool:
        return self.kinds is None or not self.kinds.isdisjoint([(group, kind), (ANY_GROUP, kind)])
