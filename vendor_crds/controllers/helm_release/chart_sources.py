"""From a HelmRelease to its chart, as source-controller would hand it over."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Mapping
from functools import partial
from hashlib import sha256
from typing import NamedTuple

from vendor_crds.artifacts.artifact import Artifact, join
from vendor_crds.controllers.flux_sources import (
    fetch_source,
    folder_of,
    missing_source,
    oci_ref,
    require_folder,
    require_known,
)
from vendor_crds.controllers.scope import Scope
from vendor_crds.fetch.unpack import Budget
from vendor_crds.findings import Failure
from vendor_crds.helm import chart_files
from vendor_crds.helm.package import read_values
from vendor_crds.helm.template import Chart
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import (
    Json,
    JsonObject,
    digest,
    list_at,
    map_at,
    merged,
    text_at,
    texts_at,
)
from vendor_crds.model.resources import Resource

_DEEPEST = 10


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


def fetch_chart(chart_source: ChartSource, scope: Scope) -> Chart:
    holder, spec, reference, source = chart_source
    require_known(holder, "chart", "chartRef", "version")
    kind, helm = text_at(reference, "kind"), scope.tools.helm
    if kind not in ("HelmRepository", "OCIRepository", "HelmChart"):
        return _from_artifact(chart_source, scope)
    if source is None:
        namespace = text_at(reference, "namespace") or holder.namespace
        raise missing_source(kind, namespace, text_at(reference, "name"))
    require_known(source, "url", "ref")
    settings, downloads = map_at(source.body, "spec"), scope.downloads
    url, insecure = text_at(settings, "url"), settings.get("insecure") is True
    if kind == "OCIRepository":
        ref, layer = (
            oci_ref(source),
            text_at(settings, "layerSelector", "mediaType"),
        )
        package = downloads.oci_chart(url, ref, media_type=layer, insecure=insecure)
    else:
        version = str(spec.get("version") or "")
        package = downloads.helm_chart(url, text_at(spec, "chart"), version, insecure=insecure)
    chart = helm.packaged(package)
    return _with_values_files(chart, spec, lambda name: chart.files().get(name), scope)


def _from_artifact(chart_source: ChartSource, scope: Scope) -> Chart:
    path = folder_of(text_at(chart_source.spec, "chart"))
    artifact = fetch_source(
        chart_source.reference, chart_source.holder, scope, folder=path
    ).artifact
    read = partial(scope.read, artifact)
    if package := read(path):
        chart = scope.tools.helm.packaged(package)
        return _with_values_files(
            chart, chart_source.spec, lambda name: chart.files().get(name), scope
        )
    files = _folder_chart(artifact, _chart_folder(artifact, path), read, scope)
    hashes = {name: sha256(content).hexdigest() for name, content in files.items()}
    return _with_values_files(
        scope.tools.helm.chart(digest(hashes), lambda: files), chart_source.spec, read, scope
    )


def _chart_folder(artifact: Artifact, path: str) -> str:
    """An ExternalArtifact holds its chart at the top, or in its only folder."""
    if not path and "Chart.yaml" not in artifact.files and artifact.names:
        return artifact.names[0].partition("/")[0]
    return path


def _folder_chart(
    artifact: Artifact,
    folder: str,
    read: Callable[[str], bytes | None],
    scope: Scope,
    depth: int = 0,
) -> dict[str, bytes]:
    """With the dependencies that its charts/ lacks, which source-controller fetches too."""
    require_folder(artifact, folder)
    names = artifact.below(folder)
    artifact.preload(names)
    files = {posixpath.relpath(name, folder or "."): read(name) or b"" for name in names}
    if "Chart.yaml" not in files or depth > _DEEPEST:
        raise Failure("build-failed", f"`{folder or '.'}` is no chart", "Correct the chart's path.")
    for number, dependency in enumerate(_missing_dependencies(files)):
        name, url = text_at(dependency, "name"), text_at(dependency, "repository")
        if url.startswith("file://"):
            target = join(folder, url.removeprefix("file://"))
            subchart = _folder_chart(artifact, target, read, scope, depth + 1)
        else:
            package = scope.downloads.helm_chart(url, name, str(dependency.get("version") or ""))
            subchart = chart_files.unpacked(package, Budget())
        files |= {f"charts/dependency-{number}/{path}": text for path, text in subchart.items()}
    return files


def _missing_dependencies(files: Mapping[str, bytes]) -> list[JsonObject]:
    """A lock's versions come before the ranges in Chart.yaml."""
    listings = ("Chart.lock", "requirements.lock", "Chart.yaml", "requirements.yaml")
    listed = (list_at(read_values(files.get(name, b""), name), "dependencies") for name in listings)
    # Under different aliases, one chart can be wanted at two versions.
    dependencies = {
        (text_at(entry, "name"), text_at(entry, "version")): entry
        for entry in next(filter(None, listed), [])
    }
    if not dependencies:
        return []
    present = {
        text_at(read_values(text, name), "name")
        for name, text in chart_files.with_subcharts_unpacked(files, Budget()).items()
        if name.startswith("charts/") and name.count("/") == 2 and name.endswith("/Chart.yaml")
    }
    return [
        entry
        for (name, _), entry in dependencies.items()
        if name not in present and text_at(entry, "repository")
    ]


def _with_values_files(
    chart: Chart, spec: JsonObject, read: Callable[[str], bytes | None], scope: Scope
) -> Chart:
    """Together they take the place of the chart's own values.yaml."""
    values: JsonObject | None = None
    for name in texts_at(spec, "valuesFiles"):
        if (content := read(folder_of(name))) is not None:
            values = merged(values or {}, read_values(content, name, as_helm=True))
        elif spec.get("ignoreMissingValuesFiles") is not True:
            cause = f"there is no values file `{name}`"
            raise Failure("build-failed", cause, "Correct `valuesFiles`.")
    if values is None:
        return chart
    own = {"values.yaml": yamlio.dump(values)}
    return scope.tools.helm.chart(digest(chart.digest, values), lambda: {**chart.files(), **own})
