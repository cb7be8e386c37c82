"""The entry to this folder: from the user's repository to one built revision, or to two."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vendor_crds.artifacts import checkout
from vendor_crds.artifacts.git_change import GitChange
from vendor_crds.cluster import snapshots
from vendor_crds.cluster.revision import RevisionBuilder
from vendor_crds.cluster.snapshots import Snapshot
from vendor_crds.controllers.toolbox import Toolbox, open_toolbox
from vendor_crds.fetch.network import Network
from vendor_crds.files import git
from vendor_crds.files.trees import GitTree
from vendor_crds.findings import Failure
from vendor_crds.model.resources import Resource
from vendor_crds.model.revision import Revision
from vendor_crds.parallel import parallel_map
from vendor_crds.programs.sandbox import cores
from vendor_crds.settings import read_settings


def build_working_tree(
    root: Path, tools: Toolbox, named: Sequence[Path] = (), cluster: str | None = None
) -> Revision:
    """`named` paths are built even if no cluster applies them. `cluster` picks one."""
    files, settings, inside, _ = snapshots.of_working_tree(root, named)
    builder = RevisionBuilder(files, settings, tools, inside, cluster)
    builder.find_clusters()
    _require_cluster(cluster, builder)
    return builder.build()


def find_clusters(root: Path, tools: Toolbox) -> dict[str, str]:
    """Each cluster's name, and its root's folder. No chart is rendered."""
    files, settings, *_ = snapshots.of_working_tree(root)
    builder = RevisionBuilder(files, settings, tools)
    builder.find_clusters()
    return builder.roots()


def build_base_and_head(
    change: GitChange, tools: Toolbox, named: Sequence[Path] = (), cluster: str | None = None
) -> tuple[Revision, Revision]:
    pair = snapshots.of_change(change, named)
    builders = [RevisionBuilder(one.files, one.settings, tools, one.named, cluster) for one in pair]
    parallel_map(RevisionBuilder.find_clusters, builders, tools.network.jobs)
    builders[1].keep_roots_of(builders[0])
    _require_cluster(cluster, *builders)
    base, head = parallel_map(RevisionBuilder.build, builders, tools.network.jobs)
    base = replace(base, hidden=_newly_hidden(pair, tools, cluster))
    earlier = {found.path: found for found in base.clusters}
    clusters = tuple(
        replace(found, interim=builders[1].interim(found.name, earlier[found.path]))
        if found.path in earlier
        else found
        for found in head.clusters
    )
    return base, replace(head, clusters=clusters)


def committed_crds(inside: Path) -> list[Resource]:
    """Those that the last commit's clusters apply, as far as that shows offline and unrendered."""
    root = git.find_root(inside)
    commit = root and git.resolve(root, "HEAD")
    if not root or not commit:
        return []
    offline = open_toolbox(Network((), 1, cores()), offline=True, show_progress=lambda *_: None)
    with GitTree(root, commit) as tree, offline as tools:
        settings = read_settings(tree, root)
        files = checkout.revision(tree, commit, checkout.working_tree(root)).without(
            settings.exclusion()
        )
        builder = RevisionBuilder(files, settings, tools)
        builder.find_clusters()
    outputs = (output for found in builder.reconcilers.values() for output in found.outputs)
    applied = (output for output in outputs if output.owner.is_applied)
    return [resource for output in applied for resource in output.resources if resource.is_crd]


def _newly_hidden(
    pair: tuple[Snapshot, Snapshot], tools: Toolbox, cluster: str | None
) -> list[str]:
    """The files that a new `exclude` keeps out, and that either revision would be judged by."""
    hidden: set[str] = set()
    for snapshot in pair:
        if whole := snapshot.before_exclusion:
            files = whole.files
            builder = RevisionBuilder(files, whole.settings, tools, only=cluster)
            builder.find_clusters()
            built, used = builder.build(), builder.applied_files(cluster)
            # CRDs that the change moves to an excluded archive are meant to leave.
            if snapshot is pair[0]:
                lent = (crd.file for found in built.clusters for crd in found.bootstrap)
                used.update(map(files.name_of, filter(None, lent)))
            excluded = files.artifact.files.keys() - snapshot.files.artifact.files.keys()
            hidden.update(name for name in excluded if files.real_name(name) in used)
    return sorted(hidden)


def _require_cluster(name: str | None, *builders: RevisionBuilder) -> None:
    known = sorted({found for builder in builders for found in builder.reconcilers})
    if name is not None and name not in known:
        remedy = f"Use one of: {', '.join(known)}."
        raise Failure("usage", f"there is no cluster `{name}`", remedy)
