"""From a HelmRelease to its chart, as source-controller would hand it over."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from hashlib import sha256
from typing import NamedTuple

from vendor_crds import semver
from vendor_crds.artifacts.archiving import archived
from vendor_crds.controllers.flux_sources import (
    fetch_source,
    folder_of,
    is_extracted,
    missing_source,
    oci_ref,
    require_known,
    source_failure,
)
from vendor_crds.controllers.helm_release.chart_folder import chart_files_at
from vendor_crds.controllers.scope import Scope
from vendor_crds.downloads.trees import UnpackedTree
from vendor_crds.fetch.unpack import Archive, Budget, unpack
from vendor_crds.findings import Failure
from vendor_crds.helm import chart_files
from vendor_crds.helm.package import read_values
from vendor_crds.helm.template import Chart
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import (
    Json,
    JsonObject,
    digest,
    map_at,
    merged,
    text_at,
    texts_at,
)
from vendor_crds.model.resources import Resource
from vendor_crds.versions import from_oci_tag


class ChartSource(NamedTuple):
    """Where a chart is, as the cluster's objects say."""

    # The HelmRelease or HelmChart, and the part of it that has `chart` and `version`.
    holder: Resource
    spec: JsonObject
    # A `sourceRef` or `chartRef`, and the object that it names.
    reference: Json
    source: Resource | None

    @property
    def name(self) -> str:
        """What the chart is probably called, for when it cannot be had."""
        url = text_at(self.source.body, "spec", "url") if self.source else ""
        written = text_at(self.spec, "chart") or url or text_at(self.reference, "name")
        return written.rstrip("/").rpartition("/")[2]

    @property
    def version(self) -> str | None:
        ref = map_at(self.source.body, "spec", "ref") if self.source else {}
        written = self.spec.get("version") or ref.get("semver") or ref.get("tag")
        return str(written) if written else None


def find_source(release: Resource, scope: Scope) -> ChartSource:
    def find(reference: Json, asker: Resource) -> Resource | None:
        return scope.find(
            asker, *(text_at(reference, key) for key in ("kind", "name", "namespace"))
        )

    holder, spec = release, map_at(release.body, "spec", "chart", "spec")
    reference = map_at(release.body, "spec", "chartRef")
    if text_at(reference, "kind") == "HelmChart" and (helm_chart := find(reference, release)):
        holder, spec, reference = helm_chart, map_at(helm_chart.body, "spec"), {}
    reference = reference or map_at(spec, "sourceRef")
    return ChartSource(holder, spec, reference, find(reference, holder))


class FetchedChart(NamedTuple):
    chart: Chart
    # What Flux appends to the chart's version after a `+`, to notice a change within a version.
    build: str = ""

    @property
    def revision(self) -> str:
        version = self.chart.traits.version
        return f"{version.partition('+')[0]}+{self.build}" if self.build else version

    def as_installed(self) -> Chart:
        if not self.build:
            return self.chart
        return self.chart.edited(
            self.revision, lambda files: chart_files.with_version(files, self.revision)
        )


def fetch_chart(chart_source: ChartSource, scope: Scope) -> FetchedChart:
    holder, spec, reference, source = chart_source
    require_known(holder, "chart", "chartRef", "version")
    kind = text_at(reference, "kind")
    if kind not in ("HelmRepository", "OCIRepository", "HelmChart"):
        return _from_artifact(chart_source, scope)
    if source is None:
        namespace = text_at(reference, "namespace") or holder.namespace
        raise missing_source(kind, namespace, text_at(reference, "name"))
    require_known(source, "url", "ref")
    if kind == "OCIRepository":
        return _from_oci_repository(source, scope)
    settings = map_at(source.body, "spec")
    url, insecure = text_at(settings, "url"), settings.get("insecure") is True
    if url.startswith("oci://") != (settings.get("type") == "oci"):
        cause = "an `oci://` address and `type: oci` go only together"
        raise source_failure(source, cause, "Correct `type` or `url`.")
    version = str(spec.get("version") or "")
    package = scope.downloads.helm_chart(url, text_at(spec, "chart"), version, insecure=insecure)
    chart = scope.tools.helm.packaged(package)
    with_values = _with_values_files(chart, spec, lambda name: chart.files().get(name), scope)
    return FetchedChart(with_values, _generation(spec))


def _from_oci_repository(source: Resource, scope: Scope) -> FetchedChart:
    spec = map_at(source.body, "spec")
    package = scope.downloads.oci_chart(
        text_at(spec, "url"),
        oci_ref(source),
        media_type=text_at(spec, "layerSelector", "mediaType"),
        insecure=spec.get("insecure") is True,
    )

    def extracted() -> dict[str, bytes]:
        files = unpack(package.content, Budget()).regular_files()
        kept = archived(UnpackedTree(files).artifact(package.address), text_at(spec, "ignore"))
        return chart_files.files_in(Archive({name: files[name] for name in kept.names}))

    helm = scope.tools.helm
    if is_extracted(source):
        chart = helm.chart(digest(package.digest, spec.get("ignore")), extracted)
    else:
        chart = helm.packaged(package.content)
    tag = from_oci_tag(package.address.rpartition("@")[2])
    if semver.differ(tag, chart.traits.version):
        cause = f"Flux refuses a chart whose version, {chart.traits.version}, is not its tag, {tag}"
        raise Failure(
            "build-failed", cause, "Pin the chart with `ref.digest`, or take another tag."
        )
    is_tracked = scope.behaviour().tracks_chart_digests
    return FetchedChart(chart, package.manifest_digest.partition(":")[2][:12] * is_tracked)


def _from_artifact(chart_source: ChartSource, scope: Scope) -> FetchedChart:
    holder, spec, reference, _ = chart_source
    path, helm = folder_of(text_at(spec, "chart")), scope.tools.helm
    artifact = fetch_source(reference, holder, scope, folder=path).artifact
    if package := scope.read(artifact, path):
        chart = helm.packaged(package)
    else:
        files = chart_files_at(artifact, path, scope)
        hashes = {name: sha256(content).hexdigest() for name, content in files.items()}
        chart = helm.chart(digest(hashes), lambda: files)
    # Here they start at the top of the source, even for a packaged chart.
    chart = _with_values_files(chart, spec, partial(scope.read, artifact), scope)
    follows_content = spec.get("reconcileStrategy") == "Revision"
    if text_at(reference, "kind") == "ExternalArtifact":
        follows_content = scope.behaviour().tracks_chart_digests
    # Flux takes the commit. The chart's digest stands in for that, since the merge has none yet.
    parts = (chart.digest[:12] * follows_content, _generation(spec))
    return FetchedChart(chart, ".".join(filter(None, parts)))


def _values_files(spec: JsonObject) -> list[str]:
    names = texts_at(spec, "valuesFiles")
    return [] if names == ["values.yaml"] else names


def _generation(spec: JsonObject) -> str:
    """With `valuesFiles`, Flux appends the HelmChart's generation: a number for each new spec."""
    return str(int(digest(spec)[:4], 16)) if _values_files(spec) else ""


def _with_values_files(
    chart: Chart, spec: JsonObject, read: Callable[[str], bytes | None], scope: Scope
) -> Chart:
    """Together they take the place of the chart's own values.yaml."""
    values: JsonObject | None = None
    for name in _values_files(spec):
        if (content := read(folder_of(name))) is not None:
            values = merged(values or {}, read_values(content, name, as_helm=True))
        elif spec.get("ignoreMissingValuesFiles") is not True:
            cause = f"there is no values file `{name}`"
            raise Failure("build-failed", cause, "Correct `valuesFiles`.")
    if values is None:
        return chart
    own = {"values.yaml": yamlio.dump(values)}
    return scope.tools.helm.chart(digest(chart.digest, values), lambda: {**chart.files(), **own})
