"""What a gap may read through the owners that it hides. Only the finished cluster tells."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from vendor_crds.artifacts.checkout import Checkout
from vendor_crds.cluster import parts
from vendor_crds.cluster.reconciler import Reconciler
from vendor_crds.controllers.fields import significant
from vendor_crds.controllers.possible_files import possible_files
from vendor_crds.controllers.recorder import Output
from vendor_crds.model.gaps import Gap, Reads
from vendor_crds.model.resources import OWNER_KINDS, Resource


@dataclass
class Unclaimed:
    """The files that no build reads. If anything applies them, it is an owner in a gap."""

    checkout: Checkout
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
        """Only what plainly is Kubernetes', and not the bootstrap CRDs, which are judged."""
        folders = [output.owner.name for output in self.bootstrap]
        names = {self.checkout.name_of(one.file) for one in self.loose if one.file and one.name}
        names.update(self.checkout.kustomizations)
        left = (name for name in names if name not in self.used)
        return self._around([name for name in left if not parts.is_below(name, folders)])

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

    def widen(gap: Gap) -> Gap:
        nesting = nesting_of.get(gap, "none")
        if nesting == "none":
            return _with_its_owners(gap, reconciler.outputs, unclaimed)
        if nesting == "named" and not gap.is_partial:
            return replace(gap, reads=unclaimed.everything | gap.reads)
        return replace(gap, unclaimed=unclaimed.objects | unused_sources())

    unused_sources = cache(lambda: _unused_sources(reconciler.outputs))
    return list(map(widen, gaps))


def _unused_sources(outputs: Sequence[Output]) -> Reads:
    used = {one.id for output in outputs for one in output.inputs}
    sources = (one for output in outputs for one in output.resources if one.is_source)
    return Reads(objects={one.label: significant(one) for one in sources if one.id not in used})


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
