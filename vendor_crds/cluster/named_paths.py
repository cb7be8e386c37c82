"""Paths that the user names and that are built by themselves: `--old`, `--new` and `--crds`,
and manifests outside the repository.
"""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from vendor_crds.artifacts import checkout
from vendor_crds.artifacts.checkout import Checkout
from vendor_crds.cluster import parts
from vendor_crds.cluster.declarations import read_declarations
from vendor_crds.controllers.recorder import Output, Workshop
from vendor_crds.controllers.toolbox import Toolbox
from vendor_crds.files import git
from vendor_crds.files.kustomizations import NAMES
from vendor_crds.findings import Failure
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.resources import Owner
from vendor_crds.model.revision import Declarations, Revision, Skipped
from vendor_crds.parallel import parallel_map
from vendor_crds.settings import SETTINGS_NAME, Settings


class NamedPath(NamedTuple):
    outputs: list[Output]
    skipped: list[Skipped]
    declarations: Declarations

    @property
    def has_crds(self) -> bool:
        return any(_holds_crds(output) for output in self.outputs)

    @property
    def files(self) -> set[Path]:
        return {one.file for output in self.outputs for one in output.resources if one.file}


def read_manifests(path: Path, tools: Toolbox) -> NamedPath:
    """The outermost kustomizations at a path, and the files there that none of them builds."""
    files = _checkout_around(path)
    workshop, name = Workshop(tools, files), files.name_of(path)
    below = [file for file in files.kustomizations if parts.is_below(file, [name])]
    folders = list(parts.outermost(files, below))

    def build(folder: str) -> Output:
        return parts.folder_output(workshop, Owner("Path", folder))

    outputs = parallel_map(build, folders, tools.network.jobs)
    built = {file for output in outputs for file in output.reads.files}
    left = [file for file in files.manifests if parts.is_below(file, [name])]
    if path.is_file() and path.name not in NAMES:
        left = [name]
    loose, skipped = parts.loose_output(workshop, [one for one in left if one not in built], name)
    return NamedPath([*outputs, loose], skipped, read_declarations(files, tools.ledger_of(files)))


def read_crds(path: Path, tools: Toolbox) -> NamedPath:
    """Where kustomizations hold CRDs, the loose files beside them are taken for copies."""
    manifests = read_manifests(path, tools)
    listed = [output for output in manifests.outputs[:-1] if _holds_crds(output) or output.gaps]
    outputs = listed or manifests.outputs[-1:]
    for gap in (gap for output in outputs for gap in output.gaps if gap.kind == "failed"):
        raise Failure(gap.rule, gap.reason, gap.remedy, gap.origin.file, gap.origin.line_of())
    for reason, finding, _ in manifests.skipped:
        if reason == "unreadable" and not listed:
            raise Failure.of(finding._replace(rule="unreadable"))
    # Owners get the same names under --old and --new, so that the two can be paired.
    start = _checkout_root(path)
    renamed = []
    for output in outputs:
        name = posixpath.relpath(start / output.owner.name, path) if len(outputs) > 1 else ""
        renamed.append(_owned_by(output, Owner("Path", name)))
    return NamedPath(renamed, [], manifests.declarations._replace(pins=()))


def with_manifests(revision: Revision, named: Sequence[NamedPath]) -> Revision:
    """Every cluster gets these objects too."""
    outputs = [output for path in named for output in path.outputs]
    return replace(
        revision,
        clusters=tuple(_extended(cluster, outputs) for cluster in revision.clusters),
        skipped=(*revision.skipped, *(file for path in named for file in path.skipped)),
    )


def with_crds(revision: Revision, named: Sequence[NamedPath], *, whole: bool = False) -> Revision:
    """These CRDs take the place of the clusters' own. `whole` takes their other objects too."""
    outputs = [
        output._replace(resources=[crd for crd in output.resources if whole or crd.is_crd])
        for path in named
        for output in path.outputs
    ]
    clusters = []
    for cluster in revision.clusters:
        objects = tuple(resource for resource in cluster.resources if not resource.is_crd)
        clusters.append(_extended(replace(cluster, resources=objects, bootstrap=()), outputs))
    own = [path.declarations for path in named]
    declarations = Declarations(
        vendored={file: release for one in own for file, release in one.vendored.items()},
        options={file: options for one in own for file, options in one.options.items()},
        manifests={file: paths for one in own for file, paths in one.manifests.items()},
        bundles=frozenset(file for path in named for file in path.files),
        problems=[problem for one in own for problem in one.problems],
    )
    return replace(revision, clusters=tuple(clusters), declarations=declarations)


def without(revision: Revision, files: Collection[Path]) -> Revision:
    """For files that lie in the repository, and were named as something else than its manifests."""
    clusters = (
        replace(cluster, resources=tuple(one for one in cluster.resources if one.file not in files))
        for cluster in revision.clusters
    )
    return replace(revision, clusters=tuple(clusters))


def empty_revision(root: Path) -> Revision:
    """For when every path lies outside the repository."""
    clusters = (Cluster("default", has_root=False),)
    return Revision(clusters, Settings(root / SETTINGS_NAME), Declarations())


def _extended(cluster: Cluster, outputs: Sequence[Output]) -> Cluster:
    return replace(
        cluster,
        resources=(*cluster.resources, *(one for output in outputs for one in output.resources)),
        gaps=(*cluster.gaps, *(gap for output in outputs for gap in output.gaps)),
        owners=(*cluster.owners, *(output.owner for output in outputs)),
    )


def _owned_by(output: Output, owner: Owner) -> Output:
    resources = [replace(resource, owner=owner) for resource in output.resources]
    return Output(owner, resources, [replace(gap, owner=owner) for gap in output.gaps])


def _holds_crds(output: Output) -> bool:
    return any(resource.is_crd for resource in output.resources)


def _checkout_root(path: Path) -> Path:
    """A kustomization may reach as far as its repository, or else the current folder."""
    if path.is_file() and path.name not in NAMES:
        return path.parent
    if root := git.find_root(path):
        return root
    if path.is_relative_to(Path.cwd()):
        return Path.cwd()
    return path if path.is_dir() else path.parent


def _checkout_around(path: Path) -> Checkout:
    if path.is_file() and path.name not in NAMES:
        return Checkout(path.parent, {path.name: None}, lambda _: path.read_bytes())
    return checkout.working_tree(_checkout_root(path), named=[path])
