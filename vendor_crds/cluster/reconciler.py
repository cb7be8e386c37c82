"""From a root to all that its cluster receives: each owner is built, then the owners it yields."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from vendor_crds import limits
from vendor_crds.cluster import parts
from vendor_crds.cluster.flux_instance import Sync, sync_of
from vendor_crds.controllers.flux_sources import folder_of
from vendor_crds.controllers.index import Index, Reference
from vendor_crds.controllers.reconcile import reconcile
from vendor_crds.controllers.recorder import Output, Workshop
from vendor_crds.controllers.scope import Scope, find, flux_on
from vendor_crds.controllers.templates import as_glob
from vendor_crds.findings import Failure
from vendor_crds.kube.values import JsonObject, digest, map_at, merged, text_at
from vendor_crds.model.flux import Flux
from vendor_crds.model.gaps import Gap
from vendor_crds.model.resources import OWNER_KINDS, Owner, Resource
from vendor_crds.model.root import Root
from vendor_crds.parallel import parallel_map
from vendor_crds.settings import ClusterSettings

# An owner may need a source or a ConfigMap that a later one yields, and is then built again.
_MOST_PASSES = 12
_MOST_REPEATS = 2

# It is shown each owner's objects as soon as they are unlikely to be built again.
Preview = Callable[[Root, ClusterSettings, Sequence[Resource]], None]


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
            self._owners += sum(one.key[:2] in OWNER_KINDS for one in output.resources)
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
    """One cluster, built but for its charts until `render_charts`.

    `outside` holds the objects that may be on the cluster although no build yields them.
    `seeds` take the place of the root's own `folders` and `files`.
    """

    def __init__(
        self,
        root: Root,
        workshop: Workshop,
        settings: ClusterSettings,
        outside: Sequence[Resource],
        seeds: Sequence[Output] | None = None,
    ) -> None:
        self.root = root
        self.outputs: list[Output] = []
        self._workshop, self._tools = workshop, workshop.tools
        self._settings = settings
        self._renders_charts = False
        self._preview: Preview | None = None
        self.seeds: list[Output] = []
        self._steps: dict[Resource, _Step] = {}
        self._index, self._outside = Index(), Index(outside)
        self._sync: Sync | None = None
        self._instance: JsonObject | None = None
        # The source of a FluxInstance's root, which no build yields either.
        self._synced = Index()
        self._follow_instance()
        self.add(self._first_outputs() if seeds is None else seeds)

    def _first_outputs(self) -> list[Output]:
        loose = [parts.loose_output(self._workshop, self.root.files)[0]] if self.root.files else []
        return [*self.build_folders(self.root.folders), *loose]

    def _follow_instance(self) -> None:
        """The FluxInstance that the cluster applies to itself takes over from the written one."""
        root = self.root
        specs = (
            map_at(one.body, "spec") for one in self._index.parts_of_flux[""] if not one.is_unbuilt
        )
        own = (
            spec
            for spec in specs
            if "sync" in spec and folder_of(text_at(spec, "sync", "path")) == root.path
        )
        instance = next(own, root.instance) if root.instance else None
        if root.definition and instance and instance != self._instance:
            self._instance, self._sync = (
                instance,
                sync_of(root.definition, instance, self._workshop),
            )
            self._synced = Index([self._sync.source])

    def build_folders(self, folders: Sequence[str]) -> list[Output]:
        """Kustomizations that no owner applies."""
        size, progress = _Size(self.root), self._tools.progress

        def build(folder: str) -> Output:
            output = parts.folder_output(self._workshop, Owner("Path", folder))
            size.add(output)
            progress.finish(folder)
            return output

        progress.expect(len(folders))
        return parallel_map(build, folders, self._tools.network.jobs)

    def add(self, outputs: Iterable[Output]) -> None:
        """Take in objects that no owner applies, and build the owners among them."""
        self.seeds += outputs
        self._settle()

    def configure(self, settings: ClusterSettings) -> None:
        """A cluster's name, and so its settings, may be known only after a first build."""
        has_other_stand_ins = settings.substitute != self._settings.substitute
        self._settings = settings
        if has_other_stand_ins and self._steps:
            self._steps.clear()
            self._settle()

    def _settle(self) -> None:
        """Build until every owner has seen the objects that the finished cluster holds."""
        for _ in range(_MOST_PASSES):
            definitions = self._walk()
            self._follow_instance()
            if all(self._is_current(definition, [self._index]) for definition in definitions):
                return

    def render_charts(self, bootstrap: Iterable[Resource], preview: Preview | None) -> None:
        """Until now HelmReleases were passed over, since finding the clusters needs none."""
        self._outside.add(bootstrap)
        self._renders_charts, self._preview = True, preview
        for output in self.outputs:
            self._show(output)
        self._settle()

    def _show(self, output: Output) -> None:
        if self._preview:
            self._preview(self.root, self._settings, output.resources)

    def flux_by_destination(self) -> dict[str, Flux]:
        destinations = {"", *self._index.parts_of_flux}
        indexes = [self._index, self._outside]
        return {one: flux_on(one, self.root, self._settings, indexes) for one in destinations}

    def rebuild(self, definitions: Sequence[Resource]) -> list[Output]:
        """What another revision's definitions build from this one."""
        self._tools.progress.expect(len(definitions))
        run = partial(self._run, indexes=[self._index])
        return [step.output for step in parallel_map(run, definitions, self._tools.network.jobs)]

    def _walk(self) -> list[Resource]:
        """One pass over the owners, level by level. Gives their definitions."""
        earlier, self._index = self._index, Index()
        indexes = [self._index, earlier]
        outputs = list(self.seeds)
        walked: list[Resource] = []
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
            walked += level
            built = [self._steps[definition].output for definition in level]
            for output in built:
                size.add(output)
            self._index.add(resource for output in built for resource in output.resources)
            outputs += built
            level = self._definitions(built, seen)
        self.outputs = [*outputs, *(self._sync.outputs if self._sync else ())]
        return walked

    def _build_level(self, level: list[Resource], indexes: list[Index], above: _Size) -> None:
        """An owner often needs a ConfigMap or a source that it, or one beside it, yields.

        Meeting those now saves building all the levels below a second time.
        """

        def run(definition: Resource, indexes: list[Index], size: _Size, is_early: bool) -> _Step:
            step = self._run(definition, indexes, is_early=is_early)
            size.add(step.output)
            self._show(step.output)
            return step

        for is_early in (True, False):
            stale = [one for one in level if not self._is_current(one, indexes)]
            if not stale:
                return
            size = copy(above)
            for kept in set(level).difference(stale):
                size.add(self._steps[kept].output)
            self._tools.progress.expect(len(stale))
            work = partial(run, indexes=indexes, size=size, is_early=is_early)
            done = parallel_map(work, stale, self._tools.network.jobs)
            self._steps.update(zip(stale, done, strict=True))
            own = Index(built for one in level for built in self._steps[one].output.resources)
            indexes = [indexes[0], own, indexes[-1]]

    def _definitions(self, outputs: list[Output], seen: set[tuple[object, ...]]) -> list[Resource]:
        definitions = []
        for resource in (resource for output in outputs for resource in output.resources):
            if resource.key[:2] in OWNER_KINDS and not self._is_root(resource):
                identity = (resource.id, digest(resource.body.get("spec")))
                if identity not in seen:
                    seen.add(identity)
                    definitions.append(resource)
        return definitions

    def _is_root(self, resource: Resource) -> bool:
        root = self.root.definition
        return (
            root is not None
            and (resource.kind, resource.name) == (root.kind, root.name)
            and fnmatchcase(
                self.root.path, as_glob(folder_of(text_at(resource.body, "spec", "path")))
            )
        )

    def _run(self, definition: Resource, indexes: list[Index], *, is_early: bool = False) -> _Step:
        indexes = [*indexes, self._synced, self._outside]
        if definition is self.root.definition:
            definition = self._applied_root(definition, indexes)
        scope = Scope(
            self._workshop, definition, self.root, self._settings, indexes, is_early=is_early
        )
        output = _runaway(scope) or reconcile(scope)
        self._tools.progress.finish(definition.label)
        return _Step(scope, output)

    def _applied_root(self, written: Resource, indexes: list[Index]) -> Resource:
        """Once it runs, a root is what it applies to itself, patches included."""
        applied = find(Reference("", written.kind, written.namespace, written.name), indexes)
        if applied is None or not self._is_root(applied) or applied.is_unbuilt:
            return self._sync.definition if self._sync else written
        if any(unknown.path == ("spec", "path") for unknown in applied.unknown_paths):
            applied = replace(
                applied, body=merged(applied.body, {"spec": {"path": self.root.path}})
            )
        return replace(applied, owner=written.owner)

    def _is_current(self, definition: Resource, indexes: list[Index]) -> bool:
        step, indexes = self._steps.get(definition), [*indexes, self._synced, self._outside]
        if step and definition is self.root.definition:
            applied = self._applied_root(definition, indexes)
            if (applied.body, applied.file) != (
                step.scope.definition.body,
                step.scope.definition.file,
            ):
                return False
        return step is not None and step.scope.is_current(indexes)


def _runaway(scope: Scope) -> Output | None:
    """An owner can yield a renamed copy of itself, without end."""
    owner, definition = scope.owner, scope.definition
    lineage = list(owner.lineage())
    repeats = sum(_target(other) == _target(owner) for other in lineage[1:])
    if repeats < _MOST_REPEATS and len(lineage) <= limits.OWNER_LEVELS:
        return None
    reason = "it applies a copy of itself, again and again"
    remedy = "Point it at a folder that does not hold its own definition."
    gap = Gap(
        owner, reason, "failed", remedy, definition.origin, scope.reads(), rule="limit-exceeded"
    )
    return Output(owner, gaps=[gap])


def _target(owner: Owner) -> tuple[object, ...]:
    spec = owner.spec
    fields = ("path", "sourceRef", "source", "chart", "chartRef")
    return owner.kind, *(spec.get(key) for key in fields), owner.kind == "ResourceSet" and spec
