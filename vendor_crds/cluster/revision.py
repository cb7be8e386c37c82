"""Building a whole revision of the repository: its clusters, and what is left over."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from vendor_crds.artifacts.checkout import Checkout
from vendor_crds.cluster import parts
from vendor_crds.cluster.declarations import read_declarations
from vendor_crds.cluster.reconciler import Reconciler
from vendor_crds.cluster.roots import RootFinder, names_of
from vendor_crds.controllers import template_inputs
from vendor_crds.controllers.kustomization.flux_kustomization import folder_of
from vendor_crds.controllers.scope import Output
from vendor_crds.controllers.toolbox import Toolbox
from vendor_crds.kube.objects import Key
from vendor_crds.kube.values import text_at
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.resources import OWNER_KINDS, Owner, OwnerId
from vendor_crds.model.revision import Revision, Skipped
from vendor_crds.model.root import Root
from vendor_crds.parallel import parallel_map
from vendor_crds.settings import Settings


class RevisionBuilder:
    """`named` paths are judged whether or not a cluster applies them. `only` picks a cluster."""

    def __init__(
        self,
        checkout: Checkout,
        settings: Settings,
        tools: Toolbox,
        named: Sequence[Path] = (),
        only: str | None = None,
    ) -> None:
        self._checkout = checkout
        self._settings = settings
        self._tools = tools
        self._named = [
            checkout.name_of(path) for path in named if path.is_relative_to(checkout.root)
        ]
        self._only = only
        self._has_root = True
        self._skipped: list[Skipped] = []
        self.reconcilers: dict[str, Reconciler] = {}

    def find_clusters(self) -> None:
        finder = RootFinder(self._checkout, self._tools.parser)
        declared = finder.declared(self._settings)
        found = _without_nested(parallel_map(self._settled, declared, self._tools.network.jobs))
        undeclared = finder.undeclared(self._applied(found), has_others=bool(found))
        found += (self._settled(root, finder) for root in undeclared)
        if not found and (last_resort := finder.last_resort()):
            found.append(self._settled(last_resort, finder))
        self._has_root = bool(found)
        self._name_clusters(found or [self._settled(finder.stand_in())])

    def roots(self) -> dict[str, str]:
        """The folder of each cluster's root. A stand-in is no cluster."""
        found = self.reconcilers if self._has_root else {}
        return {name: reconciler.root.path for name, reconciler in found.items()}

    def keep_roots_of(self, base: RevisionBuilder) -> None:
        """A root that is no longer found here goes on applying its folder until someone acts."""
        found = list(self.reconcilers.values()) if self._has_root else []
        applied, artifact = self._applied(found), self._checkout.artifact
        left = [
            root
            for root in (reconciler.root for reconciler in base.reconcilers.values())
            if root.definition and artifact.is_folder(root.path)
            if not any(other.root.path == root.path or _holds(other, root) for other in found)
            if applied.isdisjoint(artifact.below(root.path))
        ]
        if left:
            self._has_root = True
            self._name_clusters([*found, *map(self._settled, left)])

    def _name_clusters(self, found: list[Reconciler]) -> None:
        names = names_of([reconciler.root for reconciler in found])
        self.reconcilers = dict(sorted(zip(names, found, strict=True), key=lambda pair: pair[0]))

    def build(self) -> Revision:
        chosen = {
            name: reconciler
            for name, reconciler in self.reconcilers.items()
            if self._only in (None, name)
        }
        for name, reconciler in self.reconcilers.items():
            reconciler.configure(self._settings.cluster(name))
        self._add_named(self._named if self._has_root else ["", *self._named], [*chosen.values()])
        bootstrap = list(self._bootstrap(self.applied_files()))
        for reconciler in chosen.values():
            own = {
                crd.name for output in reconciler.outputs for crd in output.resources if crd.is_crd
            }
            lent = (crd for output in bootstrap for crd in output.resources if crd.name not in own)
            reconciler.render_charts(lent)
        applied = self.applied_files()
        clusters = tuple(
            self._cluster(name, reconciler, bootstrap) for name, reconciler in chosen.items()
        )
        applied.update(
            self._checkout.name_of(file) for output in bootstrap for file in output.files
        )
        left = [name for name in self._checkout.manifests if name not in applied]
        unapplied = parts.read_loose(self._checkout, left, Owner("Loose", ""), self._tools.parser)
        return Revision(
            clusters,
            self._settings,
            read_declarations(self._checkout),
            tuple(unapplied.resources),
            tuple(self._skipped),
            self._checkout.artifact.files.keys(),
            unmatched_tables=[
                name for name in self._settings.clusters if name not in self.reconcilers
            ],
        )

    def applied_files(self, cluster: str | None = None) -> set[str]:
        """By this cluster, or by any. After `build`, that includes the files of charts."""
        return self._applied(
            [found for name, found in self.reconcilers.items() if cluster in (None, name)]
        )

    def interim(self, name: str, earlier: Cluster) -> dict[OwnerId, frozenset[Key]]:
        """What the earlier specs that have changed or left build from this revision."""
        reconciler = self.reconcilers[name]
        now = {output.owner.id: output.owner.spec for output in reconciler.outputs}
        holders = {
            resource.owner
            for resource in earlier.resources
            if resource.is_crd or resource.key[:2] in OWNER_KINDS
        }
        changed = [
            owner.definition
            for owner in earlier.owners
            if owner.kind == "Kustomization" and owner in holders and owner.definition
            if now.get(owner.id) != owner.spec and not owner.definition.is_as_written
        ]
        outputs = parallel_map(reconciler.rebuild, changed, self._tools.network.jobs)
        return {
            output.owner.id: frozenset(resource.key for resource in output.resources)
            for output in outputs
            if not output.gaps
        }

    def _settled(self, root: Root, finder: RootFinder | None = None) -> Reconciler:
        # Whoever applies a root that git does not show may apply the sources beside it too.
        outside = finder.written if finder and not root.definition else ()
        reconciler = Reconciler(root, self._checkout, self._tools, outside)
        reconciler.configure(self._settings.cluster(root.name))
        reconciler.settle()
        return reconciler

    def _applied(self, reconcilers: Collection[Reconciler]) -> set[str]:
        outputs = (output for reconciler in reconcilers for output in reconciler.outputs)
        return {self._checkout.name_of(file) for output in outputs for file in output.files}

    def _add_named(self, named: list[str], reconcilers: list[Reconciler]) -> None:
        """The named files that no cluster builds go to every cluster, as they would be built."""
        if not named or not reconcilers:
            return
        checkout, applied = self._checkout, self.applied_files()
        unapplied = (name for name in checkout.kustomizations if name not in applied)
        folders = [
            folder
            for folder, reached in parts.outermost(checkout, unapplied).items()
            if any(parts.is_below(name, named) for name in reached - applied)
        ]
        outputs = reconcilers[0].add(folders, ())
        applied.update(checkout.name_of(file) for output in outputs for file in output.files)
        exact = [name for name in named if name in checkout.artifact.files]
        exact = [name for name in exact if name not in checkout.kustomizations]
        files = [
            name
            for name in dict.fromkeys((*checkout.manifests, *exact))
            if name not in applied and parts.is_below(name, named)
            if name in exact or not self._is_stray_crd_file(name)
        ]
        owner = Owner("Loose", "")
        loose = parts.read_loose(checkout, files, owner, self._tools.parser)
        self._skipped = [*loose.skipped, *parts.submodules_below(checkout, named)]
        loose_output = Output(owner, loose.resources, (), [checkout.root / name for name in files])
        for reconciler in reconcilers:
            reconciler.seed([*([] if reconciler is reconcilers[0] else outputs), loose_output])
            reconciler.settle()

    def _is_stray_crd_file(self, name: str) -> bool:
        checkout = self._checkout
        return parts.mentions_crd(checkout, name) and parts.is_stray_crd_file(checkout, name)

    def _bootstrap(self, applied: set[str]) -> Iterator[Output]:
        """The CRDs of each kustomization that no cluster applies."""
        checkout, tools = self._checkout, self._tools
        unapplied = {name for name in checkout.kustomizations if name not in applied}
        for folder, reached in parts.outermost(checkout, unapplied).items():
            listers = map(posixpath.dirname, reached & unapplied)
            if not any(parts.lists_crds(checkout, lister, or_remote=True) for lister in listers):
                continue
            output = parts.folder_output(
                checkout, folder, "Bootstrap", tools.kustomize, tools.parser
            )
            crds = [resource for resource in output.resources if resource.is_crd]
            # Its other objects stay unapplied, and nothing but CRDs can hide in its gaps.
            gaps = [replace(gap, kinds=frozenset()) for gap in output.gaps]
            yield Output(output.owner, crds, gaps, {crd.file for crd in crds if crd.file})

    def _cluster(self, name: str, reconciler: Reconciler, bootstrap: list[Output]) -> Cluster:
        outputs = reconciler.outputs
        resources = tuple(resource for output in outputs for resource in output.resources)
        gaps = [gap for output in (*outputs, *bootstrap) for gap in output.gaps]
        return Cluster(
            name,
            resources,
            template_inputs.with_inputs(gaps, resources),
            tuple(output.owner for output in outputs),
            reconciler.root.path,
            self._has_root,
            bootstrap=tuple(crd for output in bootstrap for crd in output.resources),
        )


def _without_nested(reconcilers: list[Reconciler]) -> list[Reconciler]:
    """A Kustomization that applies itself is no root if another root applies it as well."""
    kept = list(reconcilers)
    for candidate in reversed(reconcilers):
        others = (other for other in kept if other is not candidate)
        if not candidate.root.name and any(_holds(other, candidate.root) for other in others):
            kept.remove(candidate)
    return kept


def _holds(reconciler: Reconciler, root: Root) -> bool:
    return any(
        output.owner.kind == "Kustomization"
        and not output.owner.destination
        and folder_of(text_at(output.owner.spec, "path")) == root.path
        for output in reconciler.outputs
    )
