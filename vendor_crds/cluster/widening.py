"""What a gap may read through the owners that it hides. Only the finished cluster tells."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from operator import or_

from vendor_crds.artifacts.checkout import Checkout
from vendor_crds.cluster import parts
from vendor_crds.cluster.reconciler import Reconciler
from vendor_crds.controllers.fields import significant
from vendor_crds.controllers.flux_sources import folder_of
from vendor_crds.controllers.possible_files import is_chart, possible_files
from vendor_crds.controllers.recorder import Output
from vendor_crds.kube.values import text_at
from vendor_crds.model.gaps import Gap, Reads
from vendor_crds.model.resources import OWNER_KINDS, Resource


@dataclass
class Unclaimed:
    """The files and sources that no cluster's build reads. Only an owner in a gap applies them."""

    checkout: Checkout
    # Also those that `--cluster` leaves out, whose charts are not rendered.
    clusters: Collection[Reconciler]
    # The files that the builds have read.
    used: Collection[str]
    bootstrap: Sequence[Output]
    # The objects in the other manifests.
    loose: Sequence[Resource]

    @cached_property
    def manifests(self) -> Reads:
        """All that may hold objects, the kustomizations beside them, and what those name."""
        left = (name for name in self.checkout.manifests if name not in self.used)
        return self._around([name for name in left if parts.may_hold_objects(self.checkout, name)])

    @cached_property
    def objects(self) -> Reads:
        """Only what plainly is Kubernetes'. Of a bootstrap folder, only what may hold state."""
        checkout, folders = self.checkout, [output.owner.name for output in self.bootstrap]
        names = {checkout.name_of(one.file) for one in self.loose if one.file and one.name}
        names.update(checkout.kustomizations)
        left = [one for one in names if one not in self.used and not parts.is_below(one, folders)]
        charts = filter(is_chart, checkout.manifests)
        left += {posixpath.dirname(one) for one in charts if one not in self.used} - self._charts
        beside_crds = (Reads(objects=output.reads.objects) for output in self.bootstrap)
        return reduce(or_, beside_crds, self._around(left))

    @cached_property
    def _charts(self) -> set[str]:
        """The folders that releases name as their charts."""
        releases = (one for cluster in self.clusters for one in cluster.releases)
        return {folder_of(text_at(one.body, "spec", "chart", "spec", "chart")) for one in releases}

    @cached_property
    def _sources_in_use(self) -> set[tuple[str, str]]:
        return {source for cluster in self.clusters for source in cluster.sources_in_use()}

    def sources(self, cluster: Reconciler) -> Reads:
        unused = (one for one in _sources_of(cluster) if not self._is_in_use(one))
        return Reads(objects={one.label: significant(one) for one in unused})

    def _is_in_use(self, source: Resource) -> bool:
        return (source.kind, source.name) in self._sources_in_use

    def claimed(self) -> set[str]:
        """The names of the other files, and the labels of the other sources."""
        sources = (one for cluster in self.clusters for one in _sources_of(cluster))
        return {*self.used, *(one.label for one in sources if self._is_in_use(one))}

    @cached_property
    def everything(self) -> Reads:
        return possible_files(self.checkout, "", *self.used)

    def _around(self, names: list[str]) -> Reads:
        beside = self.checkout.artifact.kustomizations_in
        listers = (one for folder in set(map(posixpath.dirname, names)) for one in beside(folder))
        files = possible_files(self.checkout, *names, *listers).files
        return Reads({name: files[name] for name in files if name not in self.used})


def widened(gaps: Sequence[Gap], reconciler: Reconciler, unclaimed: Unclaimed) -> list[Gap]:
    releases = {
        gap: gap.owner.definition
        for gap in gaps
        if gap.owner.release and gap.owner.definition
        if gap.kind != "partial" and any(gap.may_hold(*kind) for kind in OWNER_KINDS)
    }
    nestings = reconciler.nestings(releases.values()) if releases else ()
    nesting_of = dict(zip(releases, nestings, strict=True))
    unread = cache(lambda: unclaimed.objects | unclaimed.sources(reconciler))

    def widen(gap: Gap) -> Gap:
        nesting = nesting_of.get(gap, "none")
        if nesting == "none":
            return _with_its_owners(gap, reconciler.outputs, unclaimed)
        if nesting == "named" and not gap.is_partial:
            return replace(gap, reads=unclaimed.everything | gap.reads)
        return replace(gap, unclaimed=unread())

    return list(map(widen, gaps))


def _sources_of(cluster: Reconciler) -> Iterator[Resource]:
    return (one for output in cluster.outputs for one in output.resources if one.is_source)


def _with_its_owners(gap: Gap, outputs: Sequence[Output], unclaimed: Unclaimed) -> Gap:
    """Git does not show which owners a kustomization has left on the cluster if it cannot be built.

    So its gap takes in the owners that it holds as written, and every file that no build reads.
    """
    owner = gap.owner
    if gap.part or gap.is_partial or owner.kind not in ("Kustomization", "Application", "Path"):
        return gap
    is_in_checkout = any(output.owner is owner and output.reads.files for output in outputs)
    reads = gap.reads | unclaimed.manifests if is_in_checkout and owner.is_applied else gap.reads
    kinds = gap.kinds
    for output in outputs:
        if output.owner is not owner and owner in output.owner.lineage():
            reads |= output.reads
            kinds = kinds and kinds.union(resource.key[:2] for resource in output.resources)
    return replace(gap, reads=reads, kinds=kinds)
