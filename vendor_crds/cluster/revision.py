"""Building a whole revision of the repository: its clusters, and what is left over."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from vendor_crds.cluster import parts, unapplied
from vendor_crds.cluster.declarations import read_declarations
from vendor_crds.cluster.discovery import applied_files
from vendor_crds.cluster.fleet import clusters_of
from vendor_crds.cluster.interim import interim_builds
from vendor_crds.cluster.reconciler import Preview, Reconciler
from vendor_crds.cluster.snapshots import Snapshot
from vendor_crds.controllers.helm_release.ignored.bumps import with_ignored_values
from vendor_crds.controllers.recorder import Output, Workshop
from vendor_crds.controllers.toolbox import Toolbox
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.gaps import Gap, Reads
from vendor_crds.model.resources import Owner, OwnerId
from vendor_crds.model.revision import Declarations, Revision


def build(
    snapshot: Snapshot,
    tools: Toolbox,
    *,
    over: Revision | None = None,
    only: str | None = None,
    charts: bool = True,
    preview: Preview | None = None,
) -> Revision:
    """What each cluster receives from a snapshot.

    `over` is the revision that the clusters run when they meet this one. `only` picks a cluster.
    Without `charts`, only what the clusters' own kustomizations hold is built.
    """
    checkout = snapshot.files
    workshop = Workshop(tools, checkout, over)
    reconcilers, settings, from_fleet = clusters_of(workshop, snapshot.settings)
    roots = {name: reconciler.root for name, reconciler in reconcilers.items()}
    chosen = {name: reconciler for name, reconciler in reconcilers.items() if only in (None, name)}
    if not charts:
        clusters = tuple(_cluster(name, reconciler) for name, reconciler in chosen.items())
        return Revision(clusters, settings, Declarations(), roots=roots)

    named = [checkout.name_of(path) for path in snapshot.named]
    named += ("" for root in roots.values() if root.is_stand_in)
    skipped = unapplied.add_named(
        workshop, named, applied_files(reconcilers.values()), [*chosen.values()]
    )
    bootstrap = [*unapplied.bootstrap(workshop, applied_files(reconcilers.values())), *from_fleet]
    for reconciler in chosen.values():
        own = {crd.name for output in reconciler.outputs for crd in output.resources if crd.is_crd}
        lent = (crd for output in bootstrap for crd in output.resources if crd.name not in own)
        reconciler.render_charts(lent, preview)

    used = applied_files(reconcilers.values())
    used.update(name for output in bootstrap for name in output.reads.files)
    left = [name for name in checkout.manifests if name not in used]
    loose = parts.read_loose(checkout, left, Owner("Loose", ""), tools.parser)
    unclaimed = unapplied.reads_of(checkout, left)
    clusters = tuple(
        _cluster(name, one, bootstrap, unclaimed, over) for name, one in chosen.items()
    )
    return Revision(
        with_ignored_values(clusters, over.clusters, tools.network.jobs) if over else clusters,
        settings,
        read_declarations(checkout),
        tuple(loose.resources),
        tuple(skipped),
        checkout.artifact.files.keys(),
        _hidden(snapshot, tools, only, with_bootstrap=over is None),
        roots,
        dict(_downloads(reconcilers.values(), bootstrap)),
    )


def _cluster(
    name: str,
    reconciler: Reconciler,
    bootstrap: Sequence[Output] = (),
    unclaimed: Reads | None = None,
    over: Revision | None = None,
) -> Cluster:
    root, outputs = reconciler.root, reconciler.outputs
    gaps = [_widened(gap, outputs, unclaimed or Reads()) for one in outputs for gap in one.gaps]
    running = next((one for one in over.clusters if one.path == root.path), None) if over else None
    cluster = Cluster(
        name,
        tuple(resource for output in outputs for resource in output.resources),
        (*gaps, *(gap for output in bootstrap for gap in output.gaps)),
        tuple(output.owner for output in outputs),
        root.path,
        not root.is_stand_in,
        bootstrap=tuple(crd for output in bootstrap for crd in output.resources),
        files=frozenset(applied_files([reconciler])),
        renderings=tuple(output.rendering for output in outputs if output.rendering),
        inputs={output.owner.id: output.inputs for output in outputs},
        flux=reconciler.flux_by_destination(),
    )
    return (
        replace(cluster, interim=interim_builds(running, cluster, reconciler))
        if running
        else cluster
    )


def _widened(gap: Gap, outputs: Sequence[Output], unclaimed: Reads) -> Gap:
    """Git does not show which owners a kustomization has left on the cluster if it cannot be built.

    So its gap takes in the owners that it holds as written, and every file that no build reads.
    """
    owner = gap.owner
    if gap.part or gap.is_partial or owner.kind not in ("Kustomization", "Application", "Path"):
        return gap
    is_in_checkout = any(output.owner is owner and output.reads.files for output in outputs)
    reads = gap.reads | unclaimed if is_in_checkout and owner.is_applied else gap.reads
    kinds = gap.kinds
    for output in outputs:
        if output.owner is not owner and owner in output.owner.lineage():
            reads |= output.reads
            kinds = kinds and kinds.union(resource.key[:2] for resource in output.resources)
    return replace(gap, reads=reads, kinds=kinds)


def _downloads(
    reconcilers: Collection[Reconciler], bootstrap: Sequence[Output]
) -> Iterator[tuple[tuple[str, OwnerId], Collection[str]]]:
    everywhere = [(one.root.path, output) for one in reconcilers for output in one.outputs]
    for root, output in (*everywhere, *(("", output) for output in bootstrap)):
        # A folder that nothing applies is built once for all clusters.
        yield (root if output.owner.is_applied else "", output.owner.id), output.reads.downloads


def _hidden(
    snapshot: Snapshot, tools: Toolbox, only: str | None, *, with_bootstrap: bool
) -> set[str]:
    """The files that the change's new `exclude` keeps out, and that a cluster would use.

    CRDs that the change moves to an excluded archive are meant to leave, so at the head the
    bootstrap CRDs do not count.
    """
    whole = snapshot.before_exclusion
    if whole is None:
        return set()
    excluded = whole.files.artifact.files.keys() - snapshot.files.artifact.files.keys()
    used: set[str] = set()
    for cluster in build(whole, tools, only=only).clusters if excluded else ():
        lent = (crd.file for crd in cluster.bootstrap if with_bootstrap)
        used.update(cluster.files, map(whole.files.name_of, filter(None, lent)))
    return {name for name in excluded if whole.files.real_name(name) in used}
