"""Rendering one release: Helm as for an upgrade, then the post-renderers."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from vendor_crds import limits, semver
from vendor_crds.artifacts.parsing import placed
from vendor_crds.controllers.applying import with_common_metadata
from vendor_crds.controllers.helm_release import post_rendering
from vendor_crds.controllers.helm_release.helm_values import Values
from vendor_crds.controllers.helm_release.post_rendering import FluxRefusal
from vendor_crds.controllers.scope import Scope
from vendor_crds.findings import Failure
from vendor_crds.helm import capabilities, storage
from vendor_crds.helm.template import Chart, Rendered
from vendor_crds.helm.traits import groups_in
from vendor_crds.kube.objects import Key, KubeObject, Origin, unwrap
from vendor_crds.kube.values import JsonObject, dig, list_at, map_at, merged, text_at
from vendor_crds.kustomize.scratch_copy import is_build_failure
from vendor_crds.model import unknowns
from vendor_crds.model.release import Phase, Release
from vendor_crds.model.resources import TEST_EVENTS, Owner, Placement, Resource

MAKE_IT_SMALLER = "Switch the chart's CRDs off and vendor them, or split the release."


@dataclass
class Renderer:
    owner: Owner
    definition: Resource
    release: Release
    chart: Chart
    values: Values
    scope: Scope
    # Why the values fail the chart's schema, if one is unknown, or if a phase skips the schema.
    schema_failure: Failure | None = None
    # A trial of other values asks only what the templates make of them: no schema, and no crds/.
    is_trial: bool = False
    # How large the release's Secret is, once `resources` has rendered it.
    stored_bytes: int = 0

    @property
    def kube_version(self) -> str:
        return self.scope.settings.kube_version or capabilities.KUBE_VERSION

    def resources(self) -> list[Resource]:
        documents = self._as_upgrade()
        rendered = self._parsed(documents)
        self._require_to_fit(documents)
        if self.chart.traits.mentions_crds and self._install_may_differ():
            rendered += self._only_installed({resource.key for resource in rendered})
        if self.release.skips_crds:
            rendered = [resource for resource in rendered if resource.placement != "crds"]
        streams = post_rendering.streams(rendered, self._strategy)
        finished = [
            self._finished(one) for stream in streams for one in self._post_rendered(stream)
        ]
        others = (
            one for one in rendered if not post_rendering.reaches(one.placement, self._strategy)
        )
        return [one for one in (*map(self._in_namespace, others), *finished) if not _is_test(one)]

    def from_helm(self) -> list[Resource]:
        """Before any post-renderer."""
        return [one for one in self._parsed(self._as_upgrade()) if not _is_test(one)]

    @property
    def _strategy(self) -> str:
        default = "combined" if self.scope.behaviour().post_renders_hooks else "nohooks"
        return text_at(self.owner.spec, "postRenderStrategy") or default

    def _require_to_fit(self, documents: Sequence[Rendered]) -> None:
        manifest = [document.text for document in documents if not document.is_from_crds_folder]
        chart, values = self.chart, self.values.merged
        size = storage.release_bytes(chart.files, chart.traits.stored_bytes, values, manifest)
        self.stored_bytes = size
        if size > storage.SECRET_BYTES * (1 + storage.MARGIN):
            cause = f"the release takes {size / limits.MIB:.1f} MiB, and its Secret holds only 1"
            raise FluxRefusal("build-failed", cause, MAKE_IT_SMALLER)

    def with_values(self, values: JsonObject) -> Renderer:
        return replace(self, values=replace(self.values, merged=values), schema_failure=None)

    def cluster_fails_too(self, failure: Failure) -> bool:
        """Whether the cluster's Helm is sure to fail as well. It may know more than ours."""
        traits = self.chart.traits
        # Helm tells in no other way than its message which template has failed.
        reads_cluster = any(sign in failure.finding.cause for sign in traits.signs_of_lookup)
        version = capabilities.whole_version(self.kube_version)
        is_wrong_guess = (
            not self.scope.settings.kube_version
            and traits.kube_versions != ""
            and semver.newest(traits.kube_versions, [version]) is None
        )
        if isinstance(failure, FluxRefusal):
            return not self.values.unreadable and not reads_cluster
        return self.values.is_complete and not reads_cluster and not is_wrong_guess

    def _as_upgrade(self) -> list[Rendered]:
        traits = self.chart.traits
        if traits.tells_install_from_upgrade:
            try:
                return self._template("--is-upgrade")
            except Failure as failure:
                # On an upgrade, many charts insist on finding their earlier passwords.
                if not traits.signs_of_lookup or not is_build_failure(failure):
                    raise
        return self._template()

    def _install_may_differ(self) -> bool:
        finds_own_crds = self._api_versions(is_install=False) != self._api_versions(is_install=True)
        return finds_own_crds or self.chart.traits.tells_install_from_upgrade

    def _only_installed(self, upgraded: set[Key]) -> Iterator[Resource]:
        for resource in self._parsed(self._template(is_install=True)):
            if resource.is_crd and resource.key not in upgraded:
                yield replace(resource, placement="install")

    def _template(self, *flags: str, is_install: bool = False) -> list[Rendered]:
        release, spec = self.release, self.owner.spec
        served = capabilities.flags(self.kube_version, self._api_versions(is_install=is_install))
        options = [f"--namespace={unknowns.replaced(release.namespace)}", *served, *flags]
        options += ["--include-crds=false"] * self.is_trial

        def run(*, with_schemas: bool) -> list[Rendered]:
            name, values = unknowns.replaced(release.name), self.values.merged
            return self.scope.tools.helm.template(
                self.chart, name, values, options, with_schemas=with_schemas
            )

        skips = [dig(spec, phase, "disableSchemaValidation") is True for phase in get_args(Phase)]
        checks = self.chart.traits.has_schema and not all(skips) and not self.is_trial
        try:
            return run(with_schemas=checks)
        except Failure as failure:
            may_pass = any(skips) or not self.values.is_complete
            if not (checks and may_pass and is_build_failure(failure)):
                raise
            rendered = run(with_schemas=False)
            self.schema_failure = failure
            return rendered

    def _api_versions(self, *, is_install: bool) -> set[str] | None:
        """What the cluster's CRDs add to Capabilities. None for a chart that never asks.

        Only the groups that it can ask for count, so that other CRDs cause no new render.
        """
        given = json.dumps(self.values.merged).encode()
        if not self.chart.traits.asks_for_api_versions and b"APIVersions" not in given:
            return None
        groups = {*self.chart.traits.groups, *groups_in(given)}
        served = self.scope.served(self.owner.destination, groups)
        # An install does not yet find the CRDs of its own templates.
        return {name for name, by in served if not (is_install and by == self.owner.label)}

    def _origin(self, template: str) -> Origin:
        outer = self.definition.origin
        inside = f"{template} of {self.release.chart}"
        return outer._replace(
            inside=inside, dependency=self.release.chart, version=self.release.version
        )

    def _parsed(self, documents: Sequence[Rendered]) -> list[Resource]:
        rendered = []
        for document in documents:
            origin = self._origin(document.template)
            try:
                value = post_rendering.read(document, self._strategy, self.scope.tools.parser)
            except Failure as failure:
                raise type(failure).of(placed(failure, origin).finding) from None
            for body, _ in unwrap(value):
                placement = post_rendering.placement_of(body, document)
                if placement != "crds" or KubeObject(body, origin).is_crd:
                    rendered.append(self._resource(body, origin, document.text, placement))
        return rendered

    def _resource(
        self, body: JsonObject, origin: Origin, text: bytes, placement: Placement
    ) -> Resource:
        return Resource(
            body,
            origin,
            self.owner,
            unknowns.find(body, text),
            self.definition.lacks,
            secrets=frozenset(self.values.secrets),
            placement=placement,
        )

    def _post_rendered(self, stream: list[Resource]) -> list[Resource]:
        post_rendering.require_objects(stream)
        for post_renderer in list_at(self.owner.spec, "postRenderers"):
            if built := post_rendering.kustomized(
                stream, map_at(post_renderer, "kustomize"), self.scope
            ):
                stream = [
                    self._resource(*one, post_rendering.placement_of(one.body))
                    for one in built.objects
                ]
        return stream

    def _finished(self, resource: Resource) -> Resource:
        body = with_common_metadata(resource.body, self.owner.spec)
        labelled = resource if body is resource.body else replace(resource, body=body)
        return self._in_namespace(labelled)

    def _in_namespace(self, resource: Resource) -> Resource:
        if not resource.namespace and (
            resource.is_flux or resource.key[:2] in capabilities.NAMESPACED_KINDS
        ):
            namespace = {"metadata": {"namespace": self.release.namespace}}
            return replace(resource, body=merged(resource.body, namespace))
        return resource


def _is_test(resource: Resource) -> bool:
    """Tests run after the release is applied, and their names are often random."""
    return resource.placement == "hook" and resource.hook_events <= TEST_EVENTS
