"""The CRDs of one kustomization, or of one folder that has none. No lock is needed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from vendor_crds.files.kustomizations import NAMES, VENDOR, kustomization_in
from vendor_crds.files.trees import Tree, WorkTree, join
from vendor_crds.findings import Failure, Finding, located, shown
from vendor_crds.inventory.patches import Via, as_built, patch_files, patches_along
from vendor_crds.inventory.survey import EXPORT_MARKER, Survey, built_from
from vendor_crds.kube import build, yamlio
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.objects import CRD_KIND, CRD_MARK, KubeObject, objects_in
from vendor_crds.kube.patch import Patch
from vendor_crds.kube.yamlio import Document
from vendor_crds.sources.options import Options
from vendor_crds.sources.pins import PinReader
from vendor_crds.sources.project import Project, read_project


class Origin(NamedTuple):
    dependency: str
    version: str | None = None


class CrdSet:
    def __init__(
        self, survey: Survey, place: Path, files: dict[Path, Via], *, is_loose: bool = False
    ) -> None:
        """`files` maps each file to the kustomizations that lead to it. `place` names the set."""
        self.survey = survey
        self.place = place
        self.files = files
        # Found by searching: nothing says that these are meant to be applied, or even to parse.
        self.is_loose = is_loose

    @property
    def kustomization(self) -> Path | None:
        return self.place if self.place.name in NAMES else None

    @property
    def folder(self) -> Path:
        return self.place.parent if self.kustomization else self.place

    @cached_property
    def projects(self) -> list[Project]:
        found = []
        listers = (via[-1].file for via in self.files.values() if via)
        for file in sorted({it for it in (self.kustomization, *listers) if it}):
            with suppress(Failure):
                data = self.survey.read(file) or b""
                found.append(read_project(self.survey, PinReader(self.survey), file, data))
        return found

    @cached_property
    def options(self) -> Options:
        return Options(tuple(it for project in self.projects for it in project.options.given))

    @property
    def option_problems(self) -> list[Finding]:
        """A misspelt decision must not look as if it had been weighed."""
        found = (it for project in self.projects for it in project.problems)
        return [it for it in found if it.rule == "option-invalid"]

    @cached_property
    def manifest_paths(self) -> list[Path]:
        """From `manifests=`; empty when the CRDs serve the whole repository."""
        paths = []
        for project in self.projects:
            for name in project.options("manifests"):
                paths.append(path := join(project.file.parent, name))
                if not self.survey.is_file(path) and not self.survey.walk(path):
                    cause = f"manifests={name} names no file, so nothing would be checked"
                    remedy = "Give a path relative to the kustomization."
                    raise Failure("option-invalid", cause, remedy, project.file)
        return paths

    @cached_property
    def _built_from(self) -> set[Path]:
        return set(built_from(self.survey, self.manifest_paths))

    def serves(self, manifest: Path | None) -> bool:
        scope = self.manifest_paths
        if not scope or manifest is None:
            return not scope
        return any(map(manifest.is_relative_to, scope)) or manifest in self._built_from

    @cached_property
    def _origins(self) -> dict[Path, Origin]:
        origins: dict[Path, Origin] = {}
        for project in self.projects:
            for binding in project.bindings:
                address = binding.pin.address
                origins |= dict.fromkeys(
                    binding.entries, Origin(address.dependency, address.version)
                )
            # The lock knows what the files are; a pin may be ahead of them.
            for record in project.records:
                origins |= dict.fromkeys(record.files, Origin(record.dependency, record.version))
        return origins

    def origin(self, found: KubeObject) -> Origin:
        if found.file in self._origins:
            return self._origins[found.file]
        return Origin(Crd(found).group or shown(self.folder), _stamped_version(found))

    def version_of(self, dependency: str) -> str | None:
        return next(
            (it.version for it in self._origins.values() if it.dependency == dependency), None
        )

    def documents(self, files: Iterable[Path] | None = None) -> Iterator[tuple[Path, Document]]:
        for file in self.files if files is None else files:
            with located(file):
                yield from ((file, it) for it in yamlio.split(self.survey.read(file) or b""))

    def parse(
        self, documents: Iterable[tuple[Path, Document]], *, strict: bool = True
    ) -> Iterator[KubeObject]:
        """A patch or a template among loose files is no CRD."""
        for file, document in documents:
            lenient = self.is_loose or not strict or CRD_MARK not in document.text
            with suppress(*[Failure] * lenient), located(file):
                for found in objects_in(document, file):
                    built = (
                        as_built(self.survey, found, self.files[file]) if self.patches else found
                    )
                    if built and not (self.is_loose and found.is_crd and not Crd(found).group):
                        yield built

    @cached_property
    def patches(self) -> list[Patch]:
        """Those that can change what a CRD means."""
        ways = {tuple(it.file for it in via): via for via in self.files.values()}
        along = (it for via in ways.values() for it in patches_along(self.survey, via))
        return [it for it in along if not it.only_marks and it.may_select(CRD_KIND)]

    @cached_property
    def crds(self) -> list[Crd]:
        documents = (it for it in self.documents() if CRD_MARK in it[1].text)
        return [Crd(found) for found in self.parse(documents) if found.is_crd]


def _stamped_version(found: KubeObject) -> str | None:
    """The release that upstream wrote into the CRD, if any."""
    marks = found.marks
    keys = (key for key in marks if key.endswith(("/bundle-version", "app.kubernetes.io/version")))
    return next((str(marks[key]) for key in keys), None)


def _is_vendored(file: Path, kustomization: Path) -> bool:
    return file.is_relative_to(kustomization.parent / VENDOR)


def set_of(survey: Survey, kustomization: Path, *, strict: bool = True) -> CrdSet:
    """Everything that the kustomization builds, through other kustomizations as well."""
    members = build.resource_files(survey, kustomization, strict=strict)
    files: dict[Path, Via] = {
        file: via
        for file, via in members
        if survey.mentions_crd(file) or (_is_vendored(file, via[-1].file) and survey.is_file(file))
    }
    return CrdSet(survey, kustomization, files)


def sets_in(survey: Survey) -> list[CrdSet]:
    """One for each kustomization that lists CRDs itself, then one for each other folder."""
    holders = {
        it for it in survey.files if survey.mentions_crd(it) and not survey.is_chart_template(it)
    }
    sets, listed = [], set()
    for kustomization in survey.kustomizations_mentioning(it.name for it in holders):
        paths = kustomization.local_paths
        if holders.intersection(paths):
            own = [it for it in paths if it in holders or _is_vendored(it, kustomization.file)]
            sets.append(CrdSet(survey, kustomization.file, dict.fromkeys(own, (kustomization,))))
            listed.update(own)
    loose: defaultdict[Path, dict[Path, Via]] = defaultdict(dict)
    for file in sorted(holders - listed - patch_files(survey)):
        if not _is_left_out(survey, file):
            loose[file.parent][file] = ()
    return sets + [CrdSet(survey, folder, files, is_loose=True) for folder, files in loose.items()]


def _is_left_out(tree: Tree, file: Path) -> bool:
    """Beside a kustomization or in its vendor/, a file that is not listed is not built.

    Nor is an exported chart anything but a copy.
    """
    if any(tree.is_file(it.parent / EXPORT_MARKER) for it in file.parents if it.name == "charts"):
        return True
    owners = (file.parent, *(it.parent for it in file.parents if it.name == VENDOR))
    return any(kustomization_in(tree, folder) for folder in owners)


def sets_at(path: Path) -> list[CrdSet]:
    """For a PATH that the user gave: a kustomization, a plain file, or a folder of either."""
    if path.is_file():
        survey = Survey(WorkTree(), path.parent)
        return [set_of(survey, path) if path.name in NAMES else CrdSet(survey, path, {path: ()})]
    survey = Survey(WorkTree(), path)
    own = kustomization_in(survey, path)
    if own and (built := set_of(survey, own)).files:
        return [built]
    found = sets_in(survey)
    if listed := [it for it in found if not it.is_loose]:
        return listed
    files: dict[Path, Via] = {file: () for it in found for file in it.files}
    return [CrdSet(survey, path, files)] if files else []


def require_one_copy(crds: Iterable[Crd], remedy: str) -> list[Crd]:
    copies: dict[str, Crd] = {}
    for crd in crds:
        first = copies.setdefault(crd.name, crd)
        if first.spec != crd.spec:
            places = " and ".join(shown(it.object.file or Path()) for it in (first, crd))
            raise Failure("crd-ambiguous", f"{places} hold different copies of {crd.name}", remedy)
    return list(copies.values())


def no_crds(places: Sequence[Path]) -> Failure:
    remedy = "Run `vendor-crds sync` first, or give the path of a file or folder of CRDs."
    return Failure(
        "no-crds", f"there is no CRD in {', '.join(f'`{shown(it)}`' for it in places)}", remedy
    )
