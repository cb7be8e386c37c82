"""Which owners wait for which."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, KeysView

from vendor_crds.kube.values import list_at, text_at
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.resources import Owner, OwnerId


class Order:
    """Which owners wait for which, through `dependsOn`."""

    def __init__(self, cluster: Cluster) -> None:
        self._by_name = defaultdict(list)
        self._children = defaultdict(list)
        self._known: dict[tuple[OwnerId, bool], dict[OwnerId, bool]] = {}
        for owner in cluster.owners:
            if owner.definition:
                self._by_name[owner.kind, owner.definition.name].append(owner)
                self._children[owner.definition.owner.id].append(owner)

    def ready_before(self, owner: Owner) -> KeysView[OwnerId]:
        """Itself, what created it, what those wait for, and so on."""
        return self._before(owner).keys()

    def waits_for(self, owner: Owner, other: Owner) -> bool:
        """Whether `owner` is applied only once `other` is ready."""
        return self._before(owner).get(other.id, False)

    def is_ready_after(self, owner: Owner, other: Owner) -> bool:
        """Whether `owner` is ready only once `other` is. It may wait for what it applies."""
        return self._before(owner, until_ready=True).get(other.id, False)

    def _before(self, owner: Owner, *, until_ready: bool = False) -> dict[OwnerId, bool]:
        """Each with whether something waits until it is ready, rather than only applied."""
        key = (owner.id, until_ready)
        if key not in self._known:
            waiting = [(one, until_ready and one is owner) for one in owner.lineage()]
            seen = {(one.id, is_awaited) for one, is_awaited in waiting}
            for current, is_awaited in waiting:
                for step in self._steps_from(current, is_awaited=is_awaited):
                    if (step[0].id, step[1]) not in seen:
                        seen.add((step[0].id, step[1]))
                        waiting.append(step)
            self._known[key] = {other: (other, True) in seen for other, _ in seen}
        return self._known[key]

    def _steps_from(self, owner: Owner, *, is_awaited: bool) -> Iterator[tuple[Owner, bool]]:
        if owner.definition is None:
            return
        yield owner.definition.owner, False
        for reference in list_at(owner.spec, "dependsOn"):
            namespace = text_at(reference, "namespace") or owner.definition.namespace
            for other in self._by_name[owner.kind, text_at(reference, "name")]:
                if not namespace or other.name.rpartition("/")[0] in ("", namespace):
                    yield other, True
        checked = {text_at(check, "name") for check in list_at(owner.spec, "healthChecks")}
        for child in self._children[owner.id] if is_awaited else ():
            if owner.spec.get("wait") is True or child.name.rpartition("/")[2] in checked:
                yield child, True
