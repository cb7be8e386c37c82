"""From a root to all that its cluster receives: each owner is built, then the owners it yields."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from vendor_crds.cluster import parts
from vendor_crds.cluster.bounds import Size, runaway
from vendor_crds.cluster.running_root import RunningRoot
from vendor_crds.controllers.index import Index
from vendor_crds.controllers.lookups import flux_on
from vendor_crds.controllers.recorder import Output, Workshop
from vendor_crds.controllers.scope import Scope, Site
from vendor_crds.kube.values import text_at
from vendor_crds.model.flux import Flux, chart_source_of
from vendor_crds.model.resources import OWNER_KINDS, Owner, Resource, ResourceId
from vendor_crds.model.revision import Revision
from vendor_crds.model.root import Root
from vendor_crds.parallel import parallel_map
from vendor_crds.recall.builds import Builds
from vendor_crds.settings import ClusterSettings

if TYPE_CHECKING:
    from vendor_crds.controllers.helm_release.nesting import Nesting

# An owner may need a source or a ConfigMap that a later one yields, and is then built again.
_MOST_PASSES = 12

# It is shown each owner's objects as soon as they are unlikely to be built again.
Preview = Callable[[Root, ClusterSettings, Sequence[Resource]], None]


class _Step(NamedTuple):
    # It holds what was looked up, and the answers.
    scope: Scope
    output: Output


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
        # The definitions of its HelmReleases, rendered or not.
        self.releases: list[Resource] = []
        self._site, self._tools = Site.of(workshop, root, settings), workshop.tools
        self._builds = Builds.of(workshop)
        # Which HelmReleases to render.
        self._is_wanted: Callable[[Resource], bool] = lambda _: False
        self._preview: Preview | None = None
        self.seeds: list[Output] = []
        self._steps: dict[Resource, _Step] = {}
        self._index, self._outside = Index(), Index(outside)
        self._running_root = RunningRoot(root)
        self._running_root.follow_instance(self._index, self._site.workshop)
        self.add(self._first_outputs() if seeds is None else seeds)

    def _first_outputs(self) -> list[Output]:
        loose = (
            [parts.loose_output(self._site.workshop, self.root.files)[0]] if self.root.files else []
        )
        return [*self.build_folders(self.root.folders), *loose]

    def build_folders(self, folders: Sequence[str]) -> list[Output]:
        """Kustomizations that no owner applies."""
        size, progress = Size(self.root), self._tools.progress

        def build(folder: str) -> Output:
            output = parts.folder_output(self._site.workshop, Owner("Path", folder))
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
        has_other_stand_ins = settings.substitute != self._site.settings.substitute
        self._site = Site.of(self._site.workshop, self.root, settings)
        if has_other_stand_ins and self._steps:
            self._steps.clear()
            self._settle()

    def _settle(self) -> None:
        """Build until every owner has seen the objects that the finished cluster holds."""
        for _ in range(_MOST_PASSES):
            definitions = self._walk()
            self._running_root.follow_instance(self._index, self._site.workshop)
            if all(self._is_current(definition, [self._index]) for definition in definitions):
                return

    def lend(self, bootstrap: Iterable[Resource]) -> None:
        """CRDs that are on the cluster although no owner applies them."""
        self._outside.add(bootstrap)

    def render_charts(
        self, is_wanted: Callable[[Resource], bool], base: Revision | None, preview: Preview | None
    ) -> None:
        """Until now HelmReleases were passed over, since finding the clusters needs none.

        `base` is the revision before this one, with the same releases rendered.
        """
        workshop, root, settings, *_ = self._site
        self._site = Site.of(workshop._replace(base=base), root, settings)
        self._is_wanted, self._preview = is_wanted, preview
        for output in self.outputs:
            self._show(output)
        if any(map(is_wanted, self.releases)):
            self._settle()

    def _show(self, output: Output) -> None:
        running = self._site.running
        is_as_before = running and running.owner_by_id.get(output.owner.id) is output.owner
        if self._preview and not is_as_before:
            self._preview(self.root, self._site.settings, output.resources)

    def flux_by_destination(self) -> dict[str, Flux]:
        destinations, indexes = {"", *self._index.parts_of_flux}, [self._index, self._outside]
        return {one: flux_on(one, self._site.flux, indexes) for one in destinations}

    def may_need_other_charts(self, changed_files: Collection[str]) -> bool:
        """Whether a build that the change reaches has asked for what a chart may bring."""
        for scope, output in self._steps.values():
            if output.owner.release and any(one.key[:2] in OWNER_KINDS for one in output.resources):
                return True
            if output.owner.release or not output.reads.files.keys().isdisjoint(changed_files):
                lacking = (key for key, answer in scope.lookups.found.items() if answer is None)
                if (
                    scope.lookups.served
                    or scope.lookups.matched
                    or not all(self.root.names_source(*key[1:]) for key in lacking)
                ):
                    return True
        return False

    def sources_in_use(self) -> set[tuple[str, str]]:
        """The kind and name of what a build has looked up, or a release takes its chart from."""
        named = map(chart_source_of, self.releases)
        looked_up = {(one.kind, one.name) for output in self.outputs for one in output.inputs}
        return looked_up | {(text_at(one, "kind"), text_at(one, "name")) for one in named}

    def nestings(self, releases: Iterable[Resource]) -> list[Nesting]:
        """Whether each of these may yield an owner, which could read any file or source."""
        from vendor_crds.controllers.helm_release.nesting import nesting_of

        indexes = self._with_unapplied([self._index])
        scopes = [Scope(self._site, one, indexes) for one in releases]
        return parallel_map(nesting_of, scopes, self._tools.network.jobs)

    def rebuild(self, definitions: Sequence[Resource]) -> list[Output]:
        """What another revision's definitions build from this one."""
        self._tools.progress.expect(len(definitions))
        steps = self._build_all(definitions, [self._index], lambda _: None, is_early=False)
        return [step.output for step in steps]

    def _walk(self) -> list[Resource]:
        """One pass over the owners, level by level. Gives their definitions."""
        earlier, self._index = self._index, Index()
        indexes = [self._index, earlier]
        outputs = list(self.seeds)
        walked: list[Resource] = []
        seen: dict[ResourceId, list[Resource]] = {}
        level = self._definitions(outputs, seen)
        if self.root.definition:
            level.insert(0, self.root.definition)
        self._index.add(resource for output in outputs for resource in output.resources)
        releases: list[Resource] = []
        self.releases = []
        size = Size(self.root)
        while True:
            # Charts come last, when their sources, their values and the other CRDs are known.
            releases += (one for one in level if one.kind == "HelmRelease")
            level = [one for one in level if one.kind != "HelmRelease"]
            if not level:
                self.releases += releases
                level, releases = list(filter(self._is_wanted, releases)), []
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
        self.outputs = [*outputs, *self._running_root.outputs]
        return walked

    def _build_level(self, level: list[Resource], indexes: list[Index], above: Size) -> None:
        """An owner often needs a ConfigMap or a source that it, or one beside it, yields.

        Meeting those now saves building all the levels below a second time.
        """

        def take_in(size: Size, step: _Step) -> None:
            size.add(step.output)
            # One that has asked for CRDs is built again when other charts bring some.
            if not (is_early and step.scope.lookups.served):
                self._show(step.output)

        for is_early in (True, False):
            stale = [one for one in level if not self._is_current(one, indexes)]
            if not stale:
                return
            size = copy(above)
            for kept in set(level).difference(stale):
                size.add(self._steps[kept].output)
            self._tools.progress.expect(len(stale))
            done = self._build_all(stale, indexes, partial(take_in, size), is_early=is_early)
            self._steps.update(zip(stale, done, strict=True))
            is_waiting = any(step.scope.is_postponed for step in done)
            if is_waiting and not all(map(self._is_wanted, self.releases)):
                # It asks for the cluster's CRDs, which any other chart may bring.
                self._is_wanted = lambda _: True
                return
            own = Index(built for one in level for built in self._steps[one].output.resources)
            indexes = [indexes[0], own, indexes[-1]]

    def _definitions(
        self, outputs: list[Output], seen: dict[ResourceId, list[Resource]]
    ) -> list[Resource]:
        """One that was seen already with the same spec is left out."""
        definitions = []
        for resource in (resource for output in outputs for resource in output.resources):
            if resource.key[:2] in OWNER_KINDS and not self._running_root.is_defined_by(resource):
                namesakes, spec = seen.setdefault(resource.id, []), resource.body.get("spec")
                if not any(other.body.get("spec") == spec for other in namesakes):
                    namesakes.append(resource)
                    definitions.append(resource)
        return definitions

    def _build_all(
        self,
        definitions: Sequence[Resource],
        indexes: list[Index],
        take_in: Callable[[_Step], None],
        *,
        is_early: bool,
    ) -> list[_Step]:
        """Only what cannot be recalled is worth a thread."""
        indexes, builds = self._with_unapplied(indexes), self._builds
        steps: dict[Scope, _Step] = {}

        def finish(scope: Scope, output: Output) -> None:
            steps[scope] = _Step(scope, output)
            take_in(steps[scope])
            self._tools.progress.finish(scope.definition.label)

        def build(scope: Scope) -> None:
            finish(scope, builds.remember(scope, _reconcile(scope)))

        scopes = [
            Scope(self._site, self._as_running(one, indexes), indexes, is_early=is_early)
            for one in definitions
        ]
        for scope in scopes:
            if output := runaway(scope) or builds.recall(scope, partial(_reconcile_anew, scope)):
                finish(scope, output)
        parallel_map(build, [one for one in scopes if one not in steps], self._tools.network.jobs)
        return [steps[scope] for scope in scopes]

    def _with_unapplied(self, indexes: list[Index]) -> list[Index]:
        """A lookup also finds what is on the cluster although no owner applies it."""
        return [*indexes, self._running_root.sources, self._outside]

    def _as_running(self, definition: Resource, indexes: list[Index]) -> Resource:
        if definition is not self.root.definition:
            return definition
        applied = self._running_root.definition(definition, indexes)
        return self._builds.same_root(applied, self.root.path)

    def _is_current(self, definition: Resource, indexes: list[Index]) -> bool:
        step, indexes = self._steps.get(definition), self._with_unapplied(indexes)
        if step and definition is self.root.definition:
            applied = self._running_root.definition(definition, indexes)
            if (applied.body, applied.file) != (
                step.scope.definition.body,
                step.scope.definition.file,
            ):
                return False
        return step is not None and step.scope.is_current(indexes)


def _reconcile(scope: Scope) -> Output:
    from vendor_crds.controllers.reconcile import reconcile  # A warm cache often spares it.

    return reconcile(scope)


def _reconcile_anew(scope: Scope) -> Output:
    return _reconcile(scope.anew())
