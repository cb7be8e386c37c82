"""From a root to all that its cluster receives: each owner is built, then the owners it yields."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from vendor_crds import limits
from vendor_crds.artifacts.checkout import Checkout
from vendor_crds.cluster import parts
from vendor_crds.controllers import argo, templated
from vendor_crds.controllers.helm_release import helm_release
from vendor_crds.controllers.index import Index
from vendor_crds.controllers.kustomization import flux_kustomization
from vendor_crds.controllers.kustomization.flux_kustomization import folder_of
from vendor_crds.controllers.scope import Output, Reference, Scope, Served, digest
from vendor_crds.controllers.toolbox import Toolbox
from vendor_crds.findings import Failure
from vendor_crds.kube.values import text_at
from vendor_crds.model.gaps import Gap
from vendor_crds.model.resources import OWNER_KINDS, Owner, Resource
from vendor_crds.model.root import Root
from vendor_crds.parallel import parallel_map
from vendor_crds.settings import ClusterSettings

_CONTROLLERS: dict[str, Callable[[Resource, Scope], Output]] = {
    "Kustomization": flux_kustomization.reconcile,
    "HelmRelease": helm_release.reconcile,
    "ResourceSet": templated.reconcile_resource_set,
    "Application": argo.reconcile,
    "ApplicationSet": templated.reconcile_application_set,
}
# An owner may need a source or a ConfigMap that a later one yields, and is then built again.
_MOST_PASSES = 12
_MOST_REPEATS = 2


class _Step(NamedTuple):
    # It holds what was looked up, and the answers.
    scope: Scope
    output: Output


class _Size:
    """Counts each build as it ends, so that a cluster without bound is never held in memory.

    Which build passes the limit depends on the threads, so the failure is the whole cluster's.
    """

    def __init__(self, root: Root) -> None:
        self._root = root
        self._objects = self._owners = 0
        self._counting = threading.Lock()

    def add(self, output: Output) -> None:
        with self._counting:
            self._objects += len(output.resources)
            self._owners += sum(found.key[:2] in OWNER_KINDS for found in output.resources)
        if self._objects > limits.CLUSTER_OBJECTS or self._owners > limits.OWNERS:
            cause = (
                f"the cluster in `{self._root.path or '.'}` exceeds the limit of "
                f"{limits.CLUSTER_OBJECTS:,} objects, or {limits.OWNERS:,} that apply others"
            )
            remedy = (
                "Look for a large folder or chart that is applied many times, "
                "or leave a part out with `exclude` in vendor-crds.toml."
            )
            definition = self._root.definition
            raise Failure("limit-exceeded", cause, remedy, definition.file if definition else None)


class Reconciler:
    """`outside` holds the objects that may be on the cluster although no build yields them."""

    def __init__(
        self, root: Root, checkout: Checkout, tools: Toolbox, outside: Sequence[Resource] = ()
    ) -> None:
        self.root = root
        self.outputs: list[Output] = []
        self._checkout = checkout
        self._tools = tools
        self._settings = ClusterSettings()
        self._renders_charts = False
        self._seeds: list[Output] = []
        self._steps: dict[Resource, _Step] = {}
        self._index, self._outside = Index(), Index()
        self._outside.add(outside)
        self.add(root.folders, root.files)

    def add(self, folders: Sequence[str], files: Sequence[str]) -> list[Output]:
        """Take in kustomizations and files that no owner applies."""
        tools, checkout = self._tools, self._checkout

        size = _Size(self.root)

        def build(folder: str) -> Output:
            output = parts.folder_output(checkout, folder, "Path", tools.kustomize, tools.parser)
            size.add(output)
            tools.progress.finish(folder)
            return output

        tools.progress.expect(len(folders))
        added = parallel_map(build, folders, tools.network.jobs)
        if files:
            owner = Owner("Loose", "")
            loose = parts.read_loose(checkout, files, owner, tools.parser)
            added.append(
                Output(owner, loose.resources, (), [checkout.root / name for name in files])
            )
        self._seeds += added
        return added

    def seed(self, outputs: Iterable[Output]) -> None:
        self._seeds += outputs

    def configure(self, settings: ClusterSettings) -> None:
        """A cluster's name, and so its settings, may be known only after a first build."""
        has_other_stand_ins = settings.substitute != self._settings.substitute
        self._settings = settings
        if has_other_stand_ins and self._steps:
            self._steps.clear()
            self.settle()

    def settle(self) -> None:
        """Build until every owner has seen the objects that the finished cluster holds."""
        for _ in range(_MOST_PASSES):
            steps = self._walk()
            if all(self._is_current(step, [self._index]) for step in steps):
                return

    def render_charts(self, bootstrap: Iterable[Resource]) -> None:
        """Until now HelmReleases were passed over, since finding the clusters needs none."""
        self._outside.add(bootstrap)
        self._renders_charts = True
        self.settle()

    def rebuild(self, definition: Resource) -> Output:
        """What another revision's definition builds from this one."""
        self._tools.progress.expect(1)
        return self._run(definition, [self._index]).output

    def _walk(self) -> list[_Step]:
        earlier, self._index = self._index, Index()
        indexes = [self._index, earlier]
        outputs = list(self._seeds)
        steps: list[_Step] = []
        seen: set[tuple[object, ...]] = set()
        level = self._definitions(outputs, seen)
        if self.root.definition:
            level.insert(0, self.root.definition)
        self._index.add(resource for output in outputs for resource in output.resources)
        releases: list[Resource] = []
        size = _Size(self.root)
        while True:
            # Charts come last, when their sources, their values and the other CRDs are known.
            releases += (one for one in level if one.kind == "HelmRelease")
            level = [one for one in level if one.kind != "HelmRelease"]
            if not level and self._renders_charts:
                level, releases = releases, []
            if not level:
                break
            self._build_level(level, indexes, size)
            steps += (self._steps[definition] for definition in level)
            built = [self._steps[definition].output for definition in level]
            for output in built:
                size.add(output)
            self._index.add(resource for output in built for resource in output.resources)
            outputs += built
            level = self._definitions(built, seen)
        self.outputs = outputs
        return steps

    def _build_level(self, level: list[Resource], indexes: list[Index], above: _Size) -> None:
        """An owner often needs a ConfigMap or a source that it, or one beside it, yields.

        Meeting those now saves building all the levels below a second time.
        """

        def run(definition: Resource, indexes: list[Index], size: _Size, is_early: bool) -> _Step:
            step = self._run(definition, indexes, is_early=is_early)
            size.add(step.output)
            return step

        for is_early in (True, False):
            stale = [one for one in level if not self._is_current(self._steps.get(one), indexes)]
            if not stale:
                return
            size = copy(above)
            for kept in set(level).difference(stale):
                size.add(self._steps[kept].output)
            self._tools.progress.expect(len(stale))
            work = partial(run, indexes=indexes, size=size, is_early=is_early)
            done = parallel_map(work, stale, self._tools.network.jobs)
            self._steps.update(zip(stale, done, strict=True))
            own = Index()
            own.add(found for one in level for found in self._steps[one].output.resources)
            indexes = [indexes[0], own, indexes[-1]]

    def _definitions(self, outputs: list[Output], seen: set[tuple[object, ...]]) -> list[Resource]:
        found = []
        for resource in (resource for output in outputs for resource in output.resources):
            if resource.key[:2] in OWNER_KINDS and not self._is_root(resource):
                identity = (resource.id, digest(resource.body.get("spec")))
                if identity not in seen:
                    seen.add(identity)
                    found.append(resource)
        return found

    def _is_root(self, resource: Resource) -> bool:
        root = self.root.definition
        return (
            root is not None
            and (resource.kind, resource.name) == (root.kind, root.name)
            and folder_of(text_at(resource.body, "spec", "path")) == self.root.path
        )

    def _run(self, definition: Resource, indexes: list[Index], *, is_early: bool = False) -> _Step:
        scope = Scope(
            self._tools,
            self._checkout,
            self.root,
            self._settings,
            partial(self._find, indexes=indexes),
            partial(self._served, indexes=indexes),
            is_early,
        )
        if definition is self.root.definition:
            # Once it runs, a root is what it applies to itself, patches included.
            applied = scope.find(definition, definition.kind, definition.name)
            if applied and self._is_root(applied) and not applied.is_as_written:
                definition = replace(applied, owner=definition.owner)
        output = _runaway(definition) or _CONTROLLERS[definition.kind](definition, scope)
        self._tools.progress.finish(definition.label)
        return _Step(scope, output)

    def _find(self, reference: Reference, indexes: list[Index]) -> Resource | None:
        answers = (index.find(reference) for index in (*indexes, self._outside))
        return next(filter(None, answers), None)

    def _served(self, destination: str, group: str, indexes: list[Index]) -> frozenset[Served]:
        everywhere = (*indexes, self._outside)
        return frozenset(name for index in everywhere for name in index.served(destination, group))

    def _is_current(self, step: _Step | None, indexes: list[Index]) -> bool:
        if step is None or step.scope.is_postponed:
            return False
        asked, groups = step.scope.asked, step.scope.asked_groups
        now = ((self._find(reference, indexes), then) for reference, then in asked.items())
        is_same = all((found and found.body) == (then and then.body) for found, then in now)
        return is_same and all(self._served(*key, indexes) == then for key, then in groups.items())


def _runaway(definition: Resource) -> Output | None:
    """An owner can yield a renamed copy of itself, without end."""
    owner = Owner.defined_by(definition)
    lineage = list(owner.lineage())
    repeats = sum(_target(other) == _target(owner) for other in lineage[1:])
    if repeats < _MOST_REPEATS and len(lineage) <= limits.OWNER_LEVELS:
        return None
    reason = "it applies a copy of itself, again and again"
    remedy = "Point it at a folder that does not hold its own definition."
    gap = Gap(owner, reason, "failed", remedy, definition.origin, rule="limit-exceeded")
    return Output(owner, gaps=[gap])


def _target(owner: Owner) -> tuple[object, ...]:
    spec = owner.spec
    fields = ("path", "sourceRef", "source", "chart", "chartRef")
    return owner.kind, *(spec.get(key) for key in fields), owner.kind == "ResourceSet" and spec
