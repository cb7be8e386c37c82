"""Which objects and health checks can move to a served API version in the same commit."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from vendor_crds.findings import Finding
from vendor_crds.judging import certainty
from vendor_crds.kube.values import FieldPath, dotted, text_at, value_at
from vendor_crds.model.flux import health_checks
from vendor_crds.model.resources import FLUX_KUSTOMIZATION, Resource
from vendor_crds.upgrade.change import ClusterChange
from vendor_crds.upgrade.live_object import moves_at_once, successor
from vendor_crds.validation.judge import judge

ENCRYPTED = re.compile(rb"""\bmac"?: *["']?ENC\[""")


class Move(NamedTuple):
    resource: Resource
    # The `apiVersion` of the object itself, or of one of its health checks.
    path: FieldPath
    old: str
    new: str
    # Empty if it can be made.
    why_not: str = ""

    @property
    def is_of_object(self) -> bool:
        return len(self.path) == 1


def planned(changes: Sequence[ClusterChange], findings: Sequence[Finding]) -> list[Move]:
    """A file that several clusters share has to suit them all."""
    rules = ("version-unserved", "version-removed")
    broken = {one.manifest for one in findings if one.rule in rules and one.level != "notice"}
    broken.discard(None)
    copies: defaultdict[Hashable, list[tuple[Resource, ClusterChange]]] = defaultdict(list)
    for change in changes if broken else ():
        # Clusters may give one manifest different names, so it goes by its place.
        for resource in change.after.resources:
            copies[resource.place].append((resource, change))
    moves: dict[tuple[Hashable, FieldPath], Move] = {}
    for place, own in copies.items():
        for resource, change in (pair for pair in own if pair[0].manifest in broken):
            for move in _wanted(resource, change):
                reasons = (_why_not(move, *copy) for copy in own)
                # A chart's objects all have the place of its release.
                key = (resource.manifest if resource.origin.inside else place, move.path)
                moves.setdefault(key, move._replace(why_not=next(filter(None, reasons), "")))
    return list(moves.values())


def _wanted(resource: Resource, change: ClusterChange) -> Iterator[Move]:
    checks = health_checks(resource.body) if resource.key[:2] == FLUX_KUSTOMIZATION else ()
    for path, holder in (((), resource.body), *checks):
        api_version = text_at(holder, "apiVersion")
        group, _, version = api_version.rpartition("/")
        crds = [
            one.crd for one in change.new_crds.by_kind.get((group, text_at(holder, "kind")), ())
        ]
        if crds and crds[0].served and not any(version in crd.served for crd in crds):
            yield Move(
                resource, (*path, "apiVersion"), api_version, f"{group}/{successor(crds[0])}"
            )


def _why_not(move: Move, resource: Resource, change: ClusterChange) -> str:
    """For one cluster's copy of the manifest."""
    if resource.origin.inside or resource.file is None:
        return "a chart renders it" if resource.placement else "it comes from a download"
    if resource.file in change.head.declarations.vendored:
        return "it is in a vendored file"
    if ENCRYPTED.search(resource.document.text):
        return "SOPS signs its whole file. Change it with `sops edit`"
    if resource.is_unbuilt:
        return "its build fails"
    group, _, version = move.new.rpartition("/")
    kind = text_at(value_at(resource.body, move.path[:-1]), "kind")
    for copy in change.new_crds.by_kind.get((group, kind), ()):
        if version not in copy.crd.served:
            return (
                f"the cluster {change.built.name} gets this file too, and does not serve {version}"
            )
    return _why_not_object(move, resource, change) if move.is_of_object else ""


def _why_not_object(move: Move, resource: Resource, change: ClusterChange) -> str:
    earlier, version = change.earlier(resource), move.new.rpartition("/")[2]
    for update in change.updates_for(resource, earlier):
        new = update.new.crd
        for violation in judge(new, resource.body | {"apiVersion": move.new}):
            if not certainty.is_undecided(violation, resource.unknown_paths):
                return f"`{dotted(violation.path)}` is not valid in {version}"
        old = update.old.crd if update.old and earlier else None
        if old and resource.version in old.served and resource.version not in new.served:
            if resource.version not in new.versions:
                return f"the CRD drops {resource.version}, so stored objects must move first"
            if not moves_at_once(old, new, resource):
                return "it has to move in an earlier commit"
    return ""
