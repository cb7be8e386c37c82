"""What the clusters' builds say about the HelmRelease of a source that is about to be fetched."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vendor_crds.cluster import snapshots
from vendor_crds.cluster.revision import build
from vendor_crds.controllers.toolbox import open_toolbox
from vendor_crds.fetch.network import Network
from vendor_crds.files.trees import join
from vendor_crds.findings import Finding
from vendor_crds.kube import yamlio
from vendor_crds.kube.crd import is_dns_subdomain
from vendor_crds.kube.release_name import release_name
from vendor_crds.kube.values import map_at, text_at, texts_at
from vendor_crds.model import followed
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.resources import Resource
from vendor_crds.model.revision import Revision
from vendor_crds.sources.pins import Pin
from vendor_crds.sources.project import Project
from vendor_crds.sync.flags import Flags


class BuiltRelease(NamedTuple):
    """An empty name or namespace is unknown, or differs between clusters."""

    name: str
    namespace: str
    findings: list[Finding]


def build_clusters(root: Path, syncing: Sequence[Project], flags: Flags) -> Revision:
    """No chart is rendered and no source is fetched, since the release is in this repository."""
    network = Network(flags.mirrors, flags.timeout, flags.jobs)
    drafts = {project.file: _buildable(project) for project in syncing}
    with open_toolbox(
        network, offline=True, show_progress=lambda *_: None, always_installs=True
    ) as tools:
        return build(snapshots.of_working_tree(root, drafts=drafts), tools, charts=False)


def _buildable(project: Project) -> bytes:
    """The kustomization without the files that this sync has yet to write."""
    body = map_at(yamlio.load_first(project.layout.data))
    missing = {path for path in project.owned if not path.is_file()}
    listed = texts_at(body, "resources")
    body["resources"] = [name for name in listed if join(project.file.parent, name) not in missing]
    return yamlio.dump(body)


def built_release(kustomization: Path, pin: Pin, revision: Revision) -> BuiltRelease:
    root, clusters = revision.settings.file.parent, revision.clusters
    served = [one for one in clusters if any(root / name == kustomization for name in one.files)]
    # CRDs that no cluster applies may be meant for any of them.
    copies = list(_copies(kustomization, pin, served))
    copies = copies or list(_copies(kustomization, pin, clusters))
    releases = [release for release, _ in copies]
    findings = [finding for _, finding in copies if finding]
    failed = {gap.owner.id for one in clusters for gap in one.gaps if gap.kind == "failed"}
    if any(release.is_unbuilt for release in releases):
        name = namespace = ""
        findings += _missing_program(clusters)
    elif releases and failed.isdisjoint(release.owner.id for release in releases):
        name = _agreed({release_name(release) for release in releases})
        namespace = _agreed({_namespace(release) for release in releases})
    elif failed:
        name = namespace = ""  # The release is, or may be, in a part that does not build.
    else:
        name, namespace = pin.request.release, pin.request.namespace
    options = pin.source.options
    return BuiltRelease(
        options.last("release") or name, options.last("namespace") or namespace, findings
    )


def _missing_program(clusters: Sequence[Cluster]) -> list[Finding]:
    gaps = [gap for one in clusters for gap in one.gaps if gap.rule == "program-missing"]
    lead = "its HelmRelease could not be built"
    return [Finding("warning", gap.rule, f"{lead}: {gap.reason}", gap.remedy) for gap in gaps[:1]]


def _copies(
    kustomization: Path, pin: Pin, clusters: Sequence[Cluster]
) -> Iterator[tuple[Resource, Finding | None]]:
    """The release in each cluster, with a warning if it has another version there."""
    address = pin.source.address
    file = join(kustomization.parent, address.location)
    for cluster in clusters:
        resources = cluster.resources
        for release in resources:
            if not followed.is_followed(release, file, address.member):
                continue
            warning = None
            if version := followed.other_version(release, resources, pin.address.version):
                cause = f"cluster {cluster.name} gets its chart at {version}, unlike these CRDs"
                warning = Finding("warning", "version-skew", cause, followed.ALIGN_VERSIONS)
            yield release, warning


def _namespace(release: Resource) -> str:
    return text_at(release.body, "spec", "targetNamespace") or release.namespace


def _agreed(names: set[str]) -> str:
    """A name that holds a variable is no DNS name."""
    return next(iter(names)) if len(names) == 1 and all(map(is_dns_subdomain, names)) else ""
