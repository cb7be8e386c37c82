"""The values of one revision: its clusters, what it declares, and whose release each CRD is."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from vendor_crds.findings import Finding
from vendor_crds.kube.objects import Origin
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.resources import OwnerId, Resource
from vendor_crds.model.root import Root
from vendor_crds.options import Options
from vendor_crds.settings import Settings

_VERSION_MARKS = ("/bundle-version", "app.kubernetes.io/version")


class Dependency(NamedTuple):
    name: str
    version: str | None = None


class Pin(NamedTuple):
    """A source in a kustomization, as far as a verdict depends on it."""

    file: Path
    line: int
    dependency: Dependency
    # The vendored files, and the HelmRelease that it follows as PATH and NAME, if any.
    files: frozenset[Path]
    follows: tuple[Path, str] | None
    # Why the vendored files are known not to be what it pins.
    why_unsynced: str
    # Without a lock, only the files' content tells whether they have followed a bump.
    unlocked_content: Sequence[bytes | None] = ()


class Declarations(NamedTuple):
    """What the `# vendor-crds:` comments and the locks of a revision say."""

    pins: Sequence[Pin] = ()
    # The release that each vendored file belongs to.
    vendored: Mapping[Path, Dependency] = {}
    # For each kustomization: its options, and the paths that its `manifests=` names.
    options: Mapping[Path, Options] = {}
    manifests: Mapping[Path, Sequence[Path]] = {}
    problems: Sequence[Finding] = ()
    # Files that the user gave as upstream's, with `--old` or `--new`.
    bundles: frozenset[Path] = frozenset()

    def manifests_of(self, origin: Origin) -> list[Path]:
        return [path for file in origin.via for path in self.manifests.get(file, ())]


class Skipped(NamedTuple):
    """A file that was to be judged, and holds no finished manifest."""

    reason: Literal["patch", "template", "unreadable"]
    finding: Finding
    content: bytes


@dataclass(frozen=True, eq=False)
class Revision:
    """Everything that is known about one state of the repository."""

    clusters: tuple[Cluster, ...]
    settings: Settings
    declarations: Declarations
    # The objects in files that no cluster builds, as they are written.
    unapplied: tuple[Resource, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    # The names of the repository's files.
    files: Collection[str] = ()
    # The files that a cluster uses, but that the change's new `exclude` hides.
    hidden: Collection[str] = ()
    # By name, also of the clusters that `--cluster` leaves out.
    roots: Mapping[str, Root] = field(default_factory=dict)
    # The references that each owner has downloaded, by the folder of its root and by its id.
    downloads: Mapping[tuple[str, OwnerId], Collection[str]] = field(default_factory=dict)
    # The names of the files, and the labels of the sources, that any cluster's build reads.
    claimed: Callable[[], Collection[str]] = tuple

    @cached_property
    def secrets(self) -> frozenset[str]:
        """Every text in its objects that comes from a Secret."""
        resources = (resource for cluster in self.clusters for resource in cluster.resources)
        return frozenset[str]().union(*{resource.secrets for resource in resources})

    def has_file(self, file: Path) -> bool:
        root = self.settings.file.parent
        return not file.is_relative_to(root) or file.relative_to(root).as_posix() in self.files

    def version_of(self, dependency: str) -> str | None:
        return self._versions.get(dependency)

    @cached_property
    def _versions(self) -> Mapping[str, str | None]:
        crds = (copy for cluster in self.clusters for copy in (*cluster.crds, *cluster.bootstrap))
        releases = (owner.release for cluster in self.clusters for owner in cluster.owners)
        charts = {release.chart: release.version for release in releases if release}
        return charts | dict((*map(self.dependency_of, crds), *self.declarations.vendored.values()))

    def dependency_of(self, resource: Resource) -> Dependency:
        """Failing a lock or an address, a CRD is known by its group and its version label."""
        origin = resource.origin
        if origin.dependency:
            return Dependency(origin.dependency, origin.version)
        if origin.file and origin.file in self.declarations.vendored:
            return self.declarations.vendored[origin.file]
        marks = resource.marks
        stamps = (key for key in marks if key.endswith(_VERSION_MARKS))
        version = next((str(marks[key]) for key in stamps), None)
        return Dependency(resource.crd.group or resource.owner.label, version)
