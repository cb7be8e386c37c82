"""The objects at a PATH that the user gave: a kustomization, a file, or a folder of either."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from vendor_crds.artifacts.checkout import Checkout
from vendor_crds.artifacts.parsing import Parser
from vendor_crds.cluster import parts
from vendor_crds.files.kustomizations import MANIFEST_ENDINGS, NAMES, kustomization_in
from vendor_crds.files.trees import WorkTree
from vendor_crds.findings import Failure, located
from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import CRD_MARK, KubeObject, Origin
from vendor_crds.kube.yamlio import Document
from vendor_crds.kustomize import plain
from vendor_crds.kustomize.building import Kustomize
from vendor_crds.kustomize.plain import Built
from vendor_crds.kustomize.scratch_copy import Input, ScratchCopy
from vendor_crds.kustomize.tree_artifact import place_on_disk
from vendor_crds.sources.scan import settings_for, without_excluded


def objects_at(path: Path, kustomize: Kustomize) -> list[KubeObject]:
    disk = WorkTree()
    if path.is_file():
        if path.name not in NAMES:
            return _as_written({path: disk.read(path) or b""})
        return _built(kustomize.copy(place_on_disk(disk, path.parent)), kustomize)
    if kustomization_in(disk, path):
        scratch = kustomize.copy(place_on_disk(disk, path))
        if scratch.failures or any(map(plain.declares_crd, scratch.listed.values())):
            return _built(scratch, kustomize)
    return _objects_below(path, kustomize)


def _objects_below(folder: Path, kustomize: Kustomize) -> list[KubeObject]:
    """Those of the kustomizations that list CRDs themselves, or else of the loose CRD files."""
    disk = WorkTree()
    files = disk.search(folder, (*MANIFEST_ENDINGS, *NAMES, parts.EXPORT_MARKER))
    files = without_excluded(files, folder, settings_for(disk, [folder]))
    names = (file.relative_to(folder).as_posix() for file in files)
    checkout = Checkout(folder, dict.fromkeys(names), lambda name: disk.read(folder / name))
    folders = sorted({(folder / name).parent for name in checkout.kustomizations})

    def copy_of(own: Path) -> ScratchCopy:
        return kustomize.copy(place_on_disk(disk, own))

    if with_crds := [own for own in folders if parts.lists_crds(checkout, checkout.name_of(own))]:
        return [found for own in with_crds for found in _built(copy_of(own), kustomize)]
    # No kustomization lists a CRD, so a file that one of them reads is at most a patch of one.
    patches = {file for own in folders for file in copy_of(own).checkout_files}
    loose = {
        folder / name: checkout.read_name(name) or b""
        for name in checkout.manifests
        if parts.mentions_crd(checkout, name)
        and not parts.is_stray_crd_file(checkout, name)
        and not parts.is_exported(checkout, name)
        and not _is_chart_template(folder / name)
        and folder / name not in patches
    }
    return _as_written(loose)


def _is_chart_template(file: Path) -> bool:
    templates = (folder for folder in file.parents if folder.name == "templates")
    return any((folder.parent / "Chart.yaml").is_file() for folder in templates)


def _built(scratch: ScratchCopy, kustomize: Kustomize) -> list[KubeObject]:
    """A build with a part missing is refused: some of the CRDs must not pass for all."""
    if failures := [*scratch.failures, *(hole.failure for hole in scratch.holes)]:
        raise _reworded(failures[0], scratch)
    if not scratch.features:
        # So an exported chart keeps upstream's bytes.
        return _as_written(scratch.listed)
    build = kustomize.build_copy(scratch)
    if build.failure:
        raise _reworded(build.failure, scratch)
    return [_with_built_text(built) for built in build.objects]


def _as_written(files: Mapping[Path, bytes]) -> list[KubeObject]:
    """Only a document that may be a CRD has to be readable."""
    scratch, parser = ScratchCopy(), Parser(None)
    for file, data in files.items():
        with located(file):
            for document in yamlio.split(data):
                if CRD_MARK in document.text:
                    parser.value(document)
                scratch.inputs[len(scratch.inputs)] = Input(document.text, Origin(file, document))
    return [KubeObject(built.body, built.origin) for built in plain.as_written(scratch, parser)]


def _with_built_text(built: Built) -> KubeObject:
    """`export` writes a document's text, which has to hold the patches."""
    written = built.origin.document
    document = Document(built.text, written.line if written else 0)
    return KubeObject(built.body, Origin(built.origin.file, document, via=built.origin.via))


def _reworded(failure: Failure, scratch: ScratchCopy) -> Failure:
    """With the rules and remedies of `apply` and `export`."""
    finding = failure.finding
    if finding.rule == "remote-entry":
        finding = finding._replace(remedy="Run `vendor-crds adopt`.")
    elif finding.rule == "not-built":
        finding = finding._replace(rule="render-failed", remedy="Name the plain CRD files instead.")
    elif finding.rule == "build-failed":
        finding = finding._replace(rule="render-failed")
    return Failure.of(finding.at(scratch.kustomizations.get(0, Origin()).file))
