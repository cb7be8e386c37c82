"""The entry to this folder: from the user's repository to one built revision, or to two."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vendor_crds.artifacts import checkout
from vendor_crds.cluster.revision import RevisionBuilder
from vendor_crds.controllers.toolbox import Toolbox, open_toolbox
from vendor_crds.fetch.network import Network
from vendor_crds.files import git
from vendor_crds.files.trees import GitTree, WorkTree
from vendor_crds.findings import Failure
from vendor_crds.model.cluster import Resource
from vendor_crds.model.revision import Revision
from vendor_crds.parallel import parallel_map
from vendor_crds.programs.sandbox import cores
from vendor_crds.settings import ClusterSettings, Settings, read_settings


def build_working_tree(
    root: Path, tools: Toolbox, named: Sequence[Path] = (), cluster: str | None = None
) -> Revision:
    """`named` paths are built even if no cluster applies them. `cluster` picks one."""
    settings = read_settings(WorkTree(), root)
    inside = [path for path in named if path.is_relative_to(root)]
    files = checkout.working_tree(root, settings.exclusion(), inside)
    builder = RevisionBuilder(files, settings, tools, inside, cluster)
    builder.find_clusters()
    _require_cluster(cluster, builder)
    return builder.build()


def find_clusters(root: Path, tools: Toolbox) -> dict[str, str]:
    """Each cluster's name, and its root's folder. No chart is rendered."""
    settings = read_settings(WorkTree(), root)
    builder = RevisionBuilder(
        checkout.working_tree(root, settings.exclusion(), []), settings, tools
    )
    builder.find_clusters()
    return builder.roots()


def build_base_and_head(
    root: Path, commit: str, tools: Toolbox, named: Sequence[Path] = (), cluster: str | None = None
) -> tuple[Revision, Revision]:
    """The base is a commit, and the head is the working tree."""
    settings = read_settings(WorkTree(), root)
    is_excluded = settings.exclusion()
    inside = [path for path in named if path.is_relative_to(root)]
    head_files = checkout.working_tree(root, is_excluded, inside)
    with GitTree(root, commit) as tree:
        base_settings = _settings_at_base(tree, settings)
        base_files = checkout.revision(tree, commit, head_files, base_settings.exclusion())
        builders = (
            RevisionBuilder(base_files, base_settings, tools, inside, cluster),
            RevisionBuilder(head_files, settings, tools, inside, cluster),
        )
        parallel_map(RevisionBuilder.find_clusters, builders, tools.network.jobs)
        builders[1].keep_roots_of(builders[0])
        _require_cluster(cluster, *builders)
        base, head = parallel_map(RevisionBuilder.build, builders, tools.network.jobs)
        base = replace(base, hidden=_newly_hidden(tree, commit, settings, tools, cluster))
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
        is_excluded = settings.exclusion()
        files = checkout.revision(tree, commit, checkout.working_tree(root), is_excluded)
        builder = RevisionBuilder(files, settings, tools)
        builder.find_clusters()
    outputs = (output for found in builder.reconcilers.values() for output in found.outputs)
    applied = (output for output in outputs if output.owner.is_applied)
    return [resource for output in applied for resource in output.resources if resource.is_crd]


def _settings_at_base(tree: GitTree, head: Settings) -> Settings:
    """A new stand-in or exclusion is no change to a cluster, so the base gets it too."""
    try:
        written = read_settings(tree, tree.root)
    except Failure:
        return head  # The change repairs the file.
    clusters = dict(head.clusters)
    by_path = {now.path: name for name, now in head.clusters.items() if now.path is not None}
    for name, earlier in written.clusters.items():
        if name not in head.clusters and earlier.path in by_path:
            name = by_path[earlier.path]  # The table is renamed.
        now = head.clusters.get(name, ClusterSettings(substitute=earlier.substitute))
        clusters[name] = now._replace(
            path=now.path if earlier.path is None else earlier.path,
            kube_version=earlier.kube_version or now.kube_version,
        )
    return head._replace(clusters=clusters)


def _newly_hidden(
    tree: GitTree, commit: str, head: Settings, tools: Toolbox, cluster: str | None
) -> list[str]:
    """The files that a new `exclude` keeps out, and that either revision would be judged by."""
    try:
        written = read_settings(tree, tree.root)
    except Failure:
        written = head._replace(exclude=())
    if written.exclude == head.exclude or not head.exclude:
        return []
    if git.changed_since(tree.root, commit) <= {head.file}:
        return []  # The settings alone change nothing on a cluster.
    was_excluded, is_excluded = written.exclusion(), head.exclusion()
    after = checkout.working_tree(tree.root, was_excluded)
    before = checkout.revision(tree, commit, after, was_excluded)
    hidden: set[str] = set()
    for files in (before, after):
        if excluded := [name for name in files.artifact.names if is_excluded(name)]:
            builder = RevisionBuilder(files, written, tools, only=cluster)
            builder.find_clusters()
            built, used = builder.build(), builder.applied_files(cluster)
            # CRDs that the change moves to an excluded archive are meant to leave.
            if files is before:
                lent = (crd.file for found in built.clusters for crd in found.bootstrap)
                used.update(map(files.name_of, filter(None, lent)))
            hidden.update(name for name in excluded if files.real_name(name) in used)
    return sorted(hidden)


def _require_cluster(name: str | None, *builders: RevisionBuilder) -> None:
    known = sorted({found for builder in builders for found in builder.reconcilers})
    if name is not None and name not in known:
        remedy = f"Use one of: {', '.join(known)}."
        raise Failure("usage", f"there is no cluster `{name}`", remedy)
