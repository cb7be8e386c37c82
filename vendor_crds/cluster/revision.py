"""Building a whole revision of the repository: its clusters, and what is left over."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

from vendor_crds.cluster import parts, unapplied
from vendor_crds.cluster.declarations import read_declarations
from vendor_crds.cluster.discovery import applied_files
from vendor_crds.cluster.fleet import clusters_of
from vendor_crds.cluster.interim import interim_builds
from vendor_crds.cluster.reconciler import Preview, Reconciler
from vendor_crds.cluster.snapshots import Snapshot
from vendor_crds.cluster.widening import Unclaimed, widened
from vendor_crds.controllers.helm_release.ignored.bumps import with_ignored_values
from vendor_crds.controllers.recorder import Output, Workshop
from vendor_crds.controllers.toolbox import Toolbox
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.resources import Owner, OwnerId, Resource
from vendor_crds.model.revision import Declarations, Revision, Skipped
from vendor_crds.model.root import Root


def build(
    snapshot: Snapshot, tools: Toolbox, *, only: str | None = None, charts: bool = True
) -> Revision:
    """What each cluster receives from a snapshot. `only` picks a cluster.

    Without `charts`, only what the clusters' own kustomizations hold is built.
    """
    builder = Builder(snapshot, tools, only=only)
    return builder.revision() if charts else builder.outline()


class Builder:
    """It builds a snapshot's kustomizations at once, and its charts as far as they are wanted.

    `over` is the revision that the clusters run when they meet this one.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        tools: Toolbox,
        *,
        only: str | None = None,
        over: Revision | None = None,
    ) -> None:
        self._snapshot, self._tools, self._only = snapshot, tools, only
        self.checkout = snapshot.files
        self._workshop = Workshop(tools, snapshot.files, over)
        self._all, self._settings, self._from_fleet = clusters_of(self._workshop, snapshot.settings)
        self._roots = {name: reconciler.root for name, reconciler in self._all.items()}
        self.clusters = {name: one for name, one in self._all.items() if only in (None, name)}

    def outline(self) -> Revision:
        """The clusters as far as they are built."""
        clusters = tuple(_cluster(name, reconciler) for name, reconciler in self.clusters.items())
        downloads = dict(_downloads(self._all.values(), ()))
        return Revision(
            clusters, self._settings, Declarations(), roots=self._roots, downloads=downloads
        )

    def revision(
        self,
        is_wanted: Callable[[Root, Resource], bool] = lambda *_: True,
        over: Revision | None = None,
        preview: Preview | None = None,
    ) -> Revision:
        """`is_wanted` picks the HelmReleases to render. `over` must have the same ones."""
        checkout, tools = self.checkout, self._tools
        if over:
            self._workshop = self._workshop._replace(base=over)
        skipped, bootstrap = self._unapplied
        for reconciler in self.clusters.values():
            reconciler.render_charts(partial(is_wanted, reconciler.root), over, preview)
        used = applied_files(self._all.values())
        used.update(name for output in bootstrap for name in output.reads.files)
        left = [name for name in checkout.manifests if name not in used]
        loose = parts.read_loose(checkout, left, Owner("Loose", ""), tools.parser)
        unclaimed = Unclaimed(checkout, self._all.values(), used, bootstrap, loose.resources)
        clusters = tuple(
            _cluster(name, one, bootstrap, unclaimed, over) for name, one in self.clusters.items()
        )
        return Revision(
            with_ignored_values(clusters, over.clusters, tools.network.jobs) if over else clusters,
            self._settings,
            self._declarations,
            tuple(loose.resources),
            tuple(skipped),
            checkout.artifact.files.keys(),
            _hidden(self._snapshot, tools, self._only, with_bootstrap=over is None),
            self._roots,
            dict(_downloads(self._all.values(), bootstrap)),
            cache(unclaimed.claimed),
        )

    @cached_property
    def _declarations(self) -> Declarations:
        return read_declarations(self.checkout, self._tools.ledger_of(self.checkout))

    @cached_property
    def _unapplied(self) -> tuple[list[Skipped], list[Output]]:
        """Gives the clusters what the user has named, and lends them the bootstrap CRDs."""
        workshop, chosen = self._workshop, list(self.clusters.values())
        named = [workshop.checkout.name_of(path) for path in self._snapshot.named]
        named += ("" for root in self._roots.values() if root.is_stand_in)
        skipped = unapplied.add_named(workshop, named, applied_files(self._all.values()), chosen)
        bootstrap = [
            *unapplied.bootstrap(workshop, applied_files(self._all.values())),
            *self._from_fleet,
        ]
        for reconciler in chosen if bootstrap else ():
            own = {
                crd.name for output in reconciler.outputs for crd in output.resources if crd.is_crd
            }
            reconciler.lend(
                crd for output in bootstrap for crd in output.resources if crd.name not in own
            )
        return skipped, bootstrap


def _cluster(
    name: str,
    reconciler: Reconciler,
    bootstrap: Sequence[Output] = (),
    unclaimed: Unclaimed | None = None,
    over: Revision | None = None,
) -> Cluster:
    root, outputs = reconciler.root, reconciler.outputs
    gaps = [gap for output in outputs for gap in output.gaps]
    if unclaimed:
        gaps = widened(gaps, reconciler, unclaimed)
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
        renderings={output.owner.id: output.rendering for output in outputs if output.rendering},
        schema_complaints={
            one.owner.id: one.schema_complaint for one in outputs if one.schema_complaint
        },
        inputs={output.owner.id: output.inputs for output in outputs},
        flux=reconciler.flux_by_destination(),
    )
    return (
        replace(cluster, interim=interim_builds(running, cluster, reconciler))
        if running
        else cluster
    )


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
