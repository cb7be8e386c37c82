"""A chart that is a folder of an artifact, with the dependencies that it names."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping

from vendor_crds.artifacts.artifact import Artifact, join
from vendor_crds.controllers.flux_sources import require_folder
from vendor_crds.controllers.scope import Scope
from vendor_crds.fetch.unpack import Budget
from vendor_crds.findings import Failure
from vendor_crds.helm import chart_files
from vendor_crds.helm.package import read_values
from vendor_crds.kube.values import JsonObject, list_at, text_at

_DEEPEST = 10


def chart_files_at(artifact: Artifact, path: str, scope: Scope) -> dict[str, bytes]:
    # An ExternalArtifact holds its chart at the top, or in its only folder.
    if not path and "Chart.yaml" not in artifact.files and artifact.names:
        path = artifact.names[0].partition("/")[0]
    return _folder_chart(artifact, path, scope)


def _folder_chart(
    artifact: Artifact, folder: str, scope: Scope, depth: int = 0
) -> dict[str, bytes]:
    """With the dependencies that its charts/ lacks, which source-controller fetches too."""
    require_folder(artifact, folder)
    names = artifact.below(folder)
    artifact.preload(names)
    files = {
        posixpath.relpath(name, folder or "."): scope.read(artifact, name) or b"" for name in names
    }
    if "Chart.yaml" not in files or depth > _DEEPEST:
        raise Failure("build-failed", f"`{folder or '.'}` is no chart", "Correct the chart's path.")
    for number, dependency in enumerate(_missing_dependencies(files)):
        name, url = text_at(dependency, "name"), text_at(dependency, "repository")
        if url.startswith("file://"):
            target = join(folder, url.removeprefix("file://"))
            subchart = _folder_chart(artifact, target, scope, depth + 1)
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
