"""What stops a cluster that grows without end."""

from __future__ import annotations

import threading

from vendor_crds import limits
from vendor_crds.controllers.recorder import Output
from vendor_crds.controllers.scope import Scope
from vendor_crds.findings import Failure
from vendor_crds.model.gaps import Gap
from vendor_crds.model.resources import OWNER_KINDS, Owner
from vendor_crds.model.root import Root

_MOST_REPEATS = 2


class Size:
    """Counts each build as it ends, so that a cluster without bound is never held in memory.

    Which build passes the limit depends on the threads, so the failure is the whole cluster's.
    """

    def __init__(self, root: Root) -> None:
        self._root = root
        self._objects = self._owners = 0
        self._counting = threading.Lock()

    def add(self, output: Output) -> None:
        with self._counting:
            self._objects += len(output.resources)
            self._owners += sum(one.key[:2] in OWNER_KINDS for one in output.resources)
        if self._objects > limits.CLUSTER_OBJECTS or self._owners > limits.OWNERS:
            cause = (
                f"the cluster in `{self._root.path or '.'}` exceeds the limit of "
                f"{limits.CLUSTER_OBJECTS:,} objects, or {limits.OWNERS:,} that apply others"
            )
            remedy = (
                "Look for a large folder or chart that is applied many times, "
                "or leave a part out with `exclude` in vendor-crds.toml."
            )
            definition = self._root.definition
            raise Failure("limit-exceeded", cause, remedy, definition.file if definition else None)


def runaway(scope: Scope) -> Output | None:
    """An owner can yield a renamed copy of itself, without end."""
    owner, definition = scope.owner, scope.definition
    lineage = list(owner.lineage())
    same_kind = [other for other in lineage[1:] if other.kind == owner.kind]
    # Most owners have too few ancestors to be worth a closer look.
    repeats = len(same_kind) >= _MOST_REPEATS and sum(
        _target(other) == _target(owner) for other in same_kind
    )
    if repeats < _MOST_REPEATS and len(lineage) <= limits.OWNER_LEVELS:
        return None
    reason = "it applies a copy of itself, again and again"
    remedy = "Point it at a folder that does not hold its own definition."
    gap = Gap(
        owner, reason, "failed", remedy, definition.origin, scope.reads(), rule="limit-exceeded"
    )
    return Output(owner, gaps=[gap])


def _target(owner: Owner) -> tuple[object, ...]:
    spec = owner.spec
    fields = ("path", "sourceRef", "source", "chart", "chartRef")
    return owner.kind, *(spec.get(key) for key in fields), owner.kind == "ResourceSet" and spec
