"""The way from one owner's build to files and downloads. It records what the build reads."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from vendor_crds.artifacts.artifact import Artifact
from vendor_crds.artifacts.checkout import Checkout
from vendor_crds.controllers.fields import significant
from vendor_crds.controllers.toolbox import Toolbox
from vendor_crds.kube.objects import Origin
from vendor_crds.kube.values import Json
from vendor_crds.kustomize.building import Build, Edit, Kustomize
from vendor_crds.kustomize.references import Place
from vendor_crds.model.chart_values import Rendering
from vendor_crds.model.gaps import Gap, Reads
from vendor_crds.model.resources import Owner, OwnerId, Resource
from vendor_crds.model.revision import Revision


class Output(NamedTuple):
    """What one owner applies, as far as it could be built."""

    owner: Owner
    resources: Sequence[Resource] = ()
    gaps: Sequence[Gap] = ()
    reads: Reads = Reads()
    rendering: Rendering | None = None
    # The sources, ConfigMaps and Secrets that the build has looked up.
    inputs: Sequence[Resource] = ()


class Fleet(NamedTuple):
    """Another repository, in which the clusters' roots are."""

    artifact: Artifact
    # The same files, to be searched.
    checkout: Checkout
    # What stands for them in findings: the setting.
    anchor: Origin


class Workshop(NamedTuple):
    """What all the builds of one revision share."""

    tools: Toolbox
    checkout: Checkout
    # The revision that the clusters run before this one, if it is the head of a change.
    base: Revision | None = None
    fleet: Fleet | None = None

    def known_downloads(self, root: str, owner: OwnerId) -> Collection[str] | None:
        """Upstream is asked again for any other download, since the change brings it."""
        return None if self.base is None else self.base.downloads.get((root, owner), ())


class Recorder:
    """`root` is the folder of the cluster's root."""

    def __init__(self, workshop: Workshop, owner: Owner, root: str = "") -> None:
        self.tools, self.checkout, self.fleet = workshop.tools, workshop.checkout, workshop.fleet
        self.downloads = self.tools.downloads.for_build(workshop.known_downloads(root, owner.id))
        self._files: dict[str, bytes] = {}
        self._objects: dict[str, Json] = {}

    def read(self, artifact: Artifact, name: str) -> bytes | None:
        if file := artifact.files.get(name):
            self._note_files(file.checkout_paths)
        return artifact.read(name)

    def kustomize(self, place: Place, edit: Edit, *, is_substituted: bool = False) -> Build:
        kustomize = Kustomize(self.tools.programs, self.tools.parser, self.downloads)
        build = kustomize.build(place, edit, is_substituted=is_substituted)
        self._note_files(build.scratch.checkout_files)
        return build

    def reads(self) -> Reads:
        """What the build has read so far."""
        return Reads(dict(self._files), dict(self._objects), dict(self.downloads.identities))

    def _note_files(self, paths: Iterable[Path]) -> None:
        for name in map(self.checkout.name_of, paths):
            self._files[name] = self.checkout.read_name(name) or b""

    def _note_objects(self, resources: Iterable[Resource]) -> None:
        self._objects |= {resource.label: significant(resource) for resource in resources}
