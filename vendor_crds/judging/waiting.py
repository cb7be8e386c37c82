"""Owners that wait for what never becomes ready: through `dependsOn`, or a health check."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from vendor_crds.findings import Finding
from vendor_crds.judging.certainty import at_object
from vendor_crds.kube.objects import Key
from vendor_crds.kube.values import FieldPath, list_at, map_at, text_at
from vendor_crds.model import unknowns
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.order import Order
from vendor_crds.model.resources import OWNER_KINDS, Owner, Resource, ResourceId


class Wait(NamedTuple):
    """One entry of an owner's `dependsOn` or `healthChecks`."""

    definition: Resource
    at: FieldPath
    target: ResourceId

    @property
    def is_dependency(self) -> bool:
        return self.at[1] == "dependsOn"

    @property
    def is_for_owner(self) -> bool:
        return self.is_dependency and self.target[1][:2] in OWNER_KINDS

    @property
    def label(self) -> str:
        key = self.target[1]
        return f"{key.kind} {'/'.join(filter(None, (key.namespace, key.name)))}"

    def finding(self, fault: str, remedy: str) -> Finding:
        cause = f"`{self.at[1]}` names {self.label}, {fault}"
        return at_object(
            self.definition, Finding("error", "waits-for-ever", cause, remedy), *self.at
        )


def waits_of(owner: Owner) -> Iterator[Wait]:
    definition = owner.definition
    if definition is None or definition.is_unbuilt or definition.key[:2] not in OWNER_KINDS:
        return
    for field, destination in (
        ("dependsOn", definition.owner.destination),
        ("healthChecks", owner.destination),
    ):
        for index, entry in enumerate(list_at(owner.spec, field)):
            group, kind, namespace, _ = definition.key
            if "kind" in map_at(entry):
                group, kind = (
                    text_at(entry, "apiVersion").rpartition("/")[0],
                    text_at(entry, "kind"),
                )
                namespace = ""
            key = Key(group, kind, text_at(entry, "namespace") or namespace, text_at(entry, "name"))
            if not unknowns.is_marked(repr(entry)):
                yield Wait(definition, ("spec", field, index), (destination, key))


def missing(cluster: Cluster) -> Iterator[Wait]:
    """The waits for an object that no build holds."""
    waits = (wait for owner in cluster.owners for wait in waits_of(owner))
    known = {*cluster.by_id, *cluster.owner_by_definition}
    named = {(key.kind, key.name) for _, key in known}
    placeless = {(key.kind, key.name) for _, key in known if not key.namespace}
    for wait in (wait for wait in waits if wait.target not in known):
        key = wait.target[1]
        # Whatever applies a file that git shows no owner of may set its namespace.
        if (key.kind, key.name) not in (placeless if key.namespace else named):
            yield wait


def is_surely_missing(wait: Wait, cluster: Cluster) -> bool:
    """Controllers make many objects, but an owner comes from git."""
    is_whole = all(one.kind not in ("Path", "Loose") for one in wait.definition.owner.lineage())
    is_hidden = any(gap.may_hold(*wait.target[1][:2]) for gap in cluster.gaps)
    return wait.is_for_owner and is_whole and not is_hidden


def about_missing(wait: Wait, cluster: Cluster) -> Finding:
    """A warning if it may be on the cluster although no build holds it."""
    remedy = "Correct the name or its `namespace`, or remove the entry."
    if is_surely_missing(wait, cluster):
        return wait.finding("which no build holds, so it waits for ever", remedy)
    fault = "which no build holds. Unless it comes from elsewhere, that is a wait for ever"
    return wait.finding(fault, remedy)._replace(level="warning")


def circles(cluster: Cluster) -> Iterator[Wait]:
    """The dependencies on an owner that waits for this one in turn."""
    order = Order(cluster)
    for owner in cluster.owners:
        for wait in waits_of(owner):
            other = cluster.owner_by_definition.get(wait.target)
            if wait.is_dependency and other and order.is_ready_after(other, owner):
                yield wait


def about_circle(wait: Wait) -> Finding:
    fault = "which waits for it in turn, so neither is applied"
    return wait.finding(
        fault, "Remove one `dependsOn`, or the `wait` of the one that holds the other."
    )
