"""The way from one owner's build to files and downloads. It records what the build reads."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from vendor_crds.artifacts.artifact import Artifact
from vendor_crds.artifacts.checkout import Checkout
from vendor_crds.controllers.fields import significant
from vendor_crds.controllers.toolbox import Toolbox
from vendor_crds.kube.objects import Origin
from vendor_crds.kustomize.building import Build, Edit, Kustomize
from vendor_crds.kustomize.references import Place
from vendor_crds.model.chart_values import Rendering
from vendor_crds.model.gaps import Gap, Reads
from vendor_crds.model.resources import Owner, OwnerId, Resource
from vendor_crds.model.revision import Revision
from vendor_crds.programs.program import KUSTOMIZE, Program


class Output(NamedTuple):
    """What one owner applies, as far as it could be built."""

    owner: Owner
    resources: Sequence[Resource] = ()
    gaps: Sequence[Gap] = ()
    reads: Reads = Reads()
    rendering: Callable[[], Rendering] | None = None
    schema_complaint: str = ""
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
        self.owner = owner
        self._files: set[str] = set()
        self._objects: dict[str, Resource] = {}
        # The paths at which a new file could change the build, beside the folders that it read in.
        self.watched: set[str] = set()
        self.programs: set[Program] = set()
        # False if it depends on more than is recorded here.
        self.is_repeatable = True

    def read(self, artifact: Artifact, name: str) -> bytes | None:
        if file := artifact.files.get(name):
            self._files.update(map(self.checkout.name_of, file.checkout_paths))
        else:
            self.watched.add(name)
        return artifact.read(name)

    def note(self, resource: Resource) -> Resource:
        """The build reads this object."""
        self._objects[resource.label] = resource
        return resource

    def kustomize(self, place: Place, edit: Edit, *, is_substituted: bool = False) -> Build:
        kustomize = Kustomize(self.tools.programs, self.tools.parser, self.downloads)
        build = kustomize.build(place, edit, is_substituted=is_substituted)
        self._files.update(map(self.checkout.name_of, build.scratch.checkout_files))
        if build.has_run:
            self.programs.add(KUSTOMIZE)
        return build

    def reads(self) -> Reads:
        """What the build has read so far."""
        objects = {label: significant(resource) for label, resource in self._objects.items()}
        files = self.checkout.identities(sorted(self._files))
        return Reads(files, objects, dict(self.downloads.identities))
