"""Rendering one release: Helm as for an upgrade, then the post-renderers."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from vendor_crds import semver
from vendor_crds.artifacts.parsing import placed
from vendor_crds.controllers.applying import with_common_metadata
from vendor_crds.controllers.helm_release.helm_values import Values
from vendor_crds.controllers.scope import Scope
from vendor_crds.downloads.trees import UnpackedTree
from vendor_crds.findings import Failure
from vendor_crds.helm import capabilities
from vendor_crds.helm.template import Chart, Rendered
from vendor_crds.helm.traits import groups_in
from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import Key, KubeObject, Origin, unwrap
from vendor_crds.kube.values import JsonObject, dig, list_at, map_at, merged
from vendor_crds.kube.yamlio import Document
from vendor_crds.kustomize import kustomization
from vendor_crds.kustomize.references import Place
from vendor_crds.kustomize.scratch_copy import is_build_failure
from vendor_crds.model import unknowns
from vendor_crds.model.release import Release
from vendor_crds.model.resources import Owner, Placement, Resource

_HOOK = "helm.sh/hook"
_POST_RENDER_FIELDS = ("patches", "images", "patchesStrategicMerge", "patchesJson6902")


@dataclass
class Renderer:
    owner: Owner
    definition: Resource
    release: Release
    chart: Chart
    values: Values
    scope: Scope
    # Why the values fail the chart's schema, when an unknown one may be to blame.
    schema_failure: Failure | None = None
    # A trial of other values asks only what the templates make of them: no schema, and no crds/.
    is_trial: bool = False

    @property
    def _kube_version(self) -> str:
        return self.scope.settings.kube_version or capabilities.KUBE_VERSION

    def resources(self) -> list[Resource]:
        rendered = self.from_helm()
        if self.chart.traits.mentions_crds and self._install_may_differ():
            rendered += self._only_installed({resource.key for resource in rendered})
        if self.release.skips_crds:
            rendered = [resource for resource in rendered if resource.placement != "crds"]
        manifest = [resource for resource in rendered if resource.placement == "templates"]
        for post_renderer in list_at(self.owner.spec, "postRenderers"):
            manifest = self._post_rendered(manifest, map_at(post_renderer, "kustomize"))
        others = [resource for resource in rendered if resource.placement != "templates"]
        return [*map(self._in_namespace, others), *map(self._finished, manifest)]

    def from_helm(self) -> list[Resource]:
        """Before any post-renderer."""
        return self._parsed(self._as_upgrade())

    def with_values(self, values: JsonObject) -> Renderer:
        return replace(self, values=replace(self.values, merged=values), schema_failure=None)

    def cluster_fails_too(self, failure: Failure) -> bool:
        """Whether the cluster's Helm is sure to fail as well. It may know more than ours."""
        traits = self.chart.traits
        # Helm tells in no other way than its message which template has failed.
        reads_cluster = any(sign in failure.finding.cause for sign in traits.signs_of_lookup)
        version = capabilities.whole_version(self._kube_version)
        is_wrong_guess = (
            not self.scope.settings.kube_version
            and traits.kube_versions != ""
            and semver.newest(traits.kube_versions, [version]) is None
        )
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
        served = capabilities.flags(self._kube_version, self._api_versions(is_install=is_install))
        options = [f"--namespace={unknowns.replaced(release.namespace)}", *served, *flags]
        options += ["--include-crds=false"] * self.is_trial

        def run(*, with_schemas: bool) -> list[Rendered]:
            name, values = unknowns.replaced(release.name), self.values.merged
            return self.scope.tools.helm.template(
                self.chart, name, values, options, with_schemas=with_schemas
            )

        checks = self.chart.traits.has_schema and not dig(
            spec, "upgrade", "disableSchemaValidation"
        )
        checks = checks and not self.is_trial
        try:
            return run(with_schemas=checks)
        except Failure as failure:
            if not checks or self.values.is_complete or not is_build_failure(failure):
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
                value = self.scope.tools.parser.value(Document(document.text), as_helm=True)
            except Failure as failure:
                raise placed(failure, origin) from None
            for body, _ in unwrap(value):
                placement = _placement(document, KubeObject(body, origin))
                if placement:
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

    def _post_rendered(self, manifest: list[Resource], given: JsonObject) -> list[Resource]:
        edits = {key: given.get(key) for key in _POST_RENDER_FIELDS}
        if not manifest or not any(edits.values()):
            return manifest
        files = {f"{number}.yaml": yamlio.dump(one.body) for number, one in enumerate(manifest)}
        artifact = UnpackedTree(files).artifact(self.release.chart)
        origins = {
            f"{name} of {self.release.chart}": one.origin
            for name, one in zip(files, manifest, strict=True)
        }
        anchor = self.definition.origin.at("spec", "postRenderers")

        def edit(_: JsonObject | None) -> JsonObject:
            return kustomization.edited({"resources": list(files)}, edits, artifact, "")

        build = self.scope.kustomize(Place(artifact, "", anchor), edit)
        if build.failure:
            raise build.failure
        return [
            self._resource(body, origins.get(origin.inside, manifest[0].origin), text, "templates")
            for body, origin, text in build.objects
        ]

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


def _placement(document: Rendered, resource: KubeObject) -> Placement:
    """Empty for what is never applied."""
    if not resource.kind or not resource.version:
        return ""
    if document.is_from_crds_folder:
        return "crds" if resource.is_crd else ""
    return "hook" if _HOOK in resource.annotations else "templates"
