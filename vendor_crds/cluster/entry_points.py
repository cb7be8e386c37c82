"""Telling several clusters apart where git shows no root: no cluster defines an owner twice."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from vendor_crds.cluster.parts import is_below
from vendor_crds.model.resources import OWNER_KINDS, Resource


def clusters_among(defined: Mapping[str, Sequence[Resource]]) -> dict[str, list[str]]:
    """`defined` has the objects of each entry point: a kustomization's folder, or a file.

    Gives each cluster's folder with its entry points, or nothing if they fit into one cluster.
    An entry point outside all those folders belongs to every cluster.
    """
    definers = defaultdict(set)
    for entry, resources in defined.items():
        for one in resources:
            if one.key[:2] in OWNER_KINDS:
                definers[one.key].add(entry)
    rivalries = {frozenset(entries) for entries in definers.values() if len(entries) > 1}
    folders = {_telling_folder(entry, rivals) for rivals in rivalries for entry in rivals}
    innermost = [
        one
        for one in sorted(folders)
        if not any(is_below(other, [one]) for other in folders - {one})
    ]

    def belongs(entry: str, cluster: str) -> bool:
        home = max((one for one in folders if is_below(entry, [one])), key=len, default="")
        return is_below(cluster, [home])

    return {
        cluster: [entry for entry in defined if belongs(entry, cluster)] for cluster in innermost
    }


def _telling_folder(entry: str, rivals: frozenset[str]) -> str:
    """The outermost one that holds none of its rivals."""
    steps = entry.split("/")
    folders = ("/".join(steps[:length]) for length in range(1, len(steps)))
    return next(
        (one for one in folders if not any(is_below(other, [one]) for other in rivals - {entry})),
        entry,
    )
