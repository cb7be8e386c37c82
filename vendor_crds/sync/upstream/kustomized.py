"""What upstream's kustomization builds, in a git repository or an OCI artifact."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from vendor_crds.artifacts.parsing import Parser
from vendor_crds.downloads.downloader import Downloads
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kustomize.building import Kustomize
from vendor_crds.kustomize.references import Place
from vendor_crds.kustomize.scratch_copy import ScratchCopy
from vendor_crds.programs.answers import Programs
from vendor_crds.programs.installer import Installer
from vendor_crds.programs.sandbox import Sandbox
from vendor_crds.sources.request import Download
from vendor_crds.sync.upstream import parts
from vendor_crds.sync.upstream.picking import PICK_FILES


def build(place: Place, root: Path, resolved: Mapping[str, str], downloads: Downloads) -> Download:
    """A plain list of resources keeps upstream's bytes. Anything more is Kustomize's output."""
    # Closing the network also stops a Kustomize that an interrupted run has left running.
    sandbox = downloads.network.cleanup.enter_context(Sandbox())
    downloads = downloads.for_build(None)
    programs = Programs(sandbox, None, Installer(downloads.network))
    kustomize = Kustomize(programs, Parser(None), downloads)
    scratch = kustomize.copy(place)
    if failures := [*scratch.failures, *(hole.failure for hole in scratch.holes)]:
        raise _reworded(failures[0])
    if scratch.features:
        result = kustomize.build_copy(scratch)
        if result.failure:
            raise _reworded(result.failure)
        texts = {"the build": b"---\n".join(built.text for built in result.objects)}
    else:
        texts = _listed_texts(scratch, root)
    return Download(
        {**resolved, **parts.as_locked(downloads)},
        texts,
        notes=parts.warnings(downloads),
        transformations=frozenset(scratch.features),
    )


def _listed_texts(scratch: ScratchCopy, root: Path) -> dict[str, bytes]:
    texts = {
        path.relative_to(root).as_posix(): text
        for path, text in scratch.listed.items()
        if any(yamlio.split(text))
    }
    # The scratch copy keeps a downloaded file only as its documents.
    downloaded = (document for document in scratch.inputs.values() if document.origin.inside)
    for number, document in enumerate(downloaded, 1):
        texts[f"{document.origin.inside} (document {number} of the build)"] = document.text
    return texts


def _reworded(failure: Failure) -> Failure:
    """The builder's remedies are edits to the kustomization, which only upstream can make."""
    finding = failure.finding
    if finding.rule in ("path-unsafe", "file-missing"):
        finding = finding._replace(rule="path-unsafe", remedy=PICK_FILES)
    elif finding.rule in ("build-failed", "not-built", "source-invalid"):
        finding = finding._replace(rule="render-failed", remedy=PICK_FILES)
    elif finding.rule in ("fetch-failed", "version-unknown", "login-failed"):
        remedy = "Or choose upstream's own files with path=, and give the rest a source of its own."
        finding = finding._replace(remedy=f"{finding.remedy} {remedy}")
    elif finding.rule == "unreadable":
        finding = finding._replace(remedy="Tell upstream.")
    return Failure.of(finding)
