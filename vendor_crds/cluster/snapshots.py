"""What a revision is built from: the repository's files, and the settings that hold for them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from vendor_crds.artifacts import checkout
from vendor_crds.artifacts.checkout import Checkout
from vendor_crds.artifacts.git_change import GitChange
from vendor_crds.files.trees import WorkTree
from vendor_crds.findings import Failure
from vendor_crds.options import Options
from vendor_crds.settings import SETTINGS_NAME, ClusterSettings, Settings, read_settings


class Snapshot(NamedTuple):
    # Without those that the settings exclude.
    files: Checkout
    settings: Settings
    # The paths that the user named. They are built even if no cluster applies them.
    named: Sequence[Path] = ()
    # If the change alters `exclude`: the same revision under the earlier one.
    before_exclusion: Snapshot | None = None


def of_files(files: Checkout, settings: Settings, named: Sequence[Path] = ()) -> Snapshot:
    named = [path for path in named if path.is_relative_to(files.root)]
    names = [files.name_of(path) for path in named if path != files.root]
    return Snapshot(files.without(settings.exclusion(), names), settings, named)


def of_working_tree(
    root: Path, named: Sequence[Path] = (), drafts: Mapping[Path, bytes | None] | None = None
) -> Snapshot:
    """`drafts` stand in for files that are about to be written, or deleted."""
    inside = [path for path in named if path.is_relative_to(root)]
    files = checkout.working_tree(root, inside, drafts)
    return of_files(files, read_settings(WorkTree(), root), inside)


def of_change(change: GitChange, named: Sequence[Path] = ()) -> tuple[Snapshot, Snapshot]:
    """The base and the head."""
    root = change.head.root
    settings = read_settings(change.head, root)
    try:
        earlier = read_settings(change.base, root)
    except Failure:
        earlier = settings._replace(exclude=())  # The change repairs the file.
    base = of_files(change.base, _carried_back(settings, earlier), named)
    head = of_files(change.head, settings, named)
    # The settings alone change nothing on a cluster.
    if settings.exclude in ((), earlier.exclude) or set(change.changed) <= {SETTINGS_NAME}:
        return base, head
    return (
        base._replace(before_exclusion=of_files(change.base, earlier)),
        head._replace(before_exclusion=of_files(change.head, earlier)),
    )


def _carried_back(head: Settings, base: Settings) -> Settings:
    """The settings to build the base with.

    A new stand-in or exclusion is no change to a cluster, so the base gets it too.
    """
    clusters = {
        name: now._replace(options=Options(), new_stand_ins=frozenset(now.substitute))
        for name, now in head.clusters.items()
    }
    by_path = {now.path: name for name, now in head.clusters.items() if now.path is not None}
    for name, earlier in base.clusters.items():
        if name not in head.clusters and earlier.path in by_path:
            name = by_path[earlier.path]  # The table is renamed.
        now = head.clusters.get(name, ClusterSettings(substitute=earlier.substitute))
        clusters[name] = now._replace(
            path=now.path if earlier.path is None else earlier.path,
            kube_version=earlier.kube_version or now.kube_version,
            flux_version=earlier.flux_version or now.flux_version,
            options=earlier.options,
            new_stand_ins=frozenset(dict(now.substitute.items() - earlier.substitute.items())),
        )
    # Only a new address or ref gives the clusters something else.
    fleet = head.fleet and (base.fleet or head.fleet)
    return base._replace(exclude=head.exclude, clusters=clusters, fleet=fleet)
