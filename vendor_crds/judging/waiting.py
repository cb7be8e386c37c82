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

    def finding(self, fault: str, remedy: str) -> Finding:
        key = self.target[1]
        named = f"{key.kind} {'/'.join(filter(None, (key.namespace, key.name)))}"
        cause = f"`{self.at[1]}` names {named}, {fault}"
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


def missing_owners(cluster: Cluster) -> Iterator[Wait]:
    """The dependencies on an owner that the cluster lacks."""
    known = {*cluster.by_id, *(owner.definition.id for owner in cluster.owners if owner.definition)}
    # Whatever applies a file that git shows no owner of may set its namespace.
    loose = {(key.kind, key.name) for _, key in known if not key.namespace}
    names = {(key.kind, key.name) for _, key in known}
    for wait in (wait for owner in cluster.owners for wait in waits_of(owner)):
        key = wait.target[1]
        is_there = wait.target in known or (key.kind, key.name) in (
            loose if key.namespace else names
        )
        if wait.is_dependency and key[:2] in OWNER_KINDS and not is_there:
            yield wait


def about_missing(wait: Wait, cluster: Cluster) -> Finding:
    """A warning if the owner may be on the cluster although no build holds it."""
    key, remedy = wait.target[1], "Correct the name or its `namespace`, or remove the entry."
    is_whole = all(one.kind not in ("Path", "Loose") for one in wait.definition.owner.lineage())
    if is_whole and not any(gap.may_hold(*key[:2]) for gap in cluster.gaps):
        return wait.finding("which no build holds, so it waits for ever", remedy)
    fault = "which no build holds. Unless it comes from elsewhere, that is a wait for ever"
    return wait.finding(fault, remedy)._replace(level="warning")


def circles(cluster: Cluster) -> Iterator[Wait]:
    """The dependencies on an owner that waits for this one in turn."""
    order = Order(cluster)
    by_definition = {owner.definition.id: owner for owner in cluster.owners if owner.definition}
    for owner in cluster.owners:
        for wait in waits_of(owner):
            other = by_definition.get(wait.target)
            if wait.is_dependency and other and order.waits_for(other, owner):
                yield wait


def about_circle(wait: Wait) -> Finding:
    fault = "which waits for it in turn, so neither is applied"
    return wait.finding(
        fault, "Remove one `dependsOn`, or the `wait` of the one that holds the other."
    )
