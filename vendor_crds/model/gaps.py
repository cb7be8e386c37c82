"""The parts of a cluster that could not be built."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from vendor_crds.findings import Failure
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.objects import Origin
from vendor_crds.kube.yamlio import Document
from vendor_crds.model.resources import Owner
from vendor_crds.rules import Rule

GapKind = Literal[
    # The real program refuses it, so Flux would fail too.
    "failed",
    # Something that it needs is out of reach from here. Flux may well succeed.
    "unavailable",
    # There is no kustomize, so its files stand as they are written.
    "as-written",
    # A chart has rendered, but with values that git does not show in full.
    "partial",
]


@dataclass(frozen=True, eq=False)
class Gap:
    """A part of a cluster that could not be built."""

    owner: Owner
    reason: str
    kind: GapKind = "unavailable"
    remedy: str = ""
    origin: Origin = field(default_factory=Origin)
    # A digest of all that goes into it, which tells whether a change touches it.
    inputs: str = ""
    # The groups and kinds that it can hold, if they are known.
    kinds: frozenset[tuple[str, str]] | None = None
    # The rule of the failure behind it.
    rule: Rule = "not-built"

    @classmethod
    def of(cls, owner: Owner, failure: Failure, kind: GapKind, origin: Origin, inputs: str) -> Gap:
        """`origin` serves when the failure has no place of its own."""
        found = failure.finding
        if found.file:
            origin = Origin(found.file, Document(b"", found.line) if found.line else None)
        return cls(owner, found.cause, kind, found.remedy, origin, inputs, rule=found.rule)

    def may_hold(self, crd: Crd) -> bool:
        return self.kinds is None or (crd.group, crd.kind) in self.kinds
