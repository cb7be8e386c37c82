"""A folder in a git repository."""

from __future__ import annotations

import tempfile
import threading
from pathlib import Path

from vendor_crds.cluster.kustomize import local_kustomize
from vendor_crds.cluster.tree_artifact import place_in
from vendor_crds.fetch.git_remote import RemoteTree
from vendor_crds.fetch.network import Network
from vendor_crds.files.kustomizations import MANIFEST_ENDINGS, kustomization_in
from vendor_crds.files.trees import join
from vendor_crds.findings import Failure, shown
from vendor_crds.kube import yamlio
from vendor_crds.sources.request import Download, Request
from vendor_crds.sync.upstream.picking import folder_hint, pick

_PICK_FILES = "Choose the CRD files with path=."


def fetch(request: Request, network: Network) -> Download:
    address = request.address
    ref = request.locked_at or address.version or "HEAD"

    def clone() -> tuple[RemoteTree, threading.Lock]:
        scratch = network.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="vendor-crds-"))
        tree = RemoteTree(
            Path(scratch), address.location, ref, network, allow_http=request.allow_http
        )
        return tree, threading.Lock()

    key = ("git", address.location, ref, request.allow_http)
    tree, in_use = network.once(key, clone)
    with in_use, tree:
        try:
            return _read_folder(tree, join(tree.root, address.member), request, network)
        except Failure as failure:
            found = failure.finding
            if found.file is None:
                raise
            # The scratch folder's path means nothing to the user.
            place = f"{_name(tree, found.file)}, line {found.line or 1}"
            cause = found.cause.replace(f"{shown(tree.root)}/", "")
            raise Failure(found.rule, f"{place}: {cause}", found.remedy) from None


def _name(tree: RemoteTree, path: Path) -> str:
    return path.relative_to(tree.root).as_posix()


def _read_folder(tree: RemoteTree, folder: Path, request: Request, network: Network) -> Download:
    resolved = {"commit": tree.commit}
    if tree.is_file(folder):
        return Download(resolved, {_name(tree, folder): _read(tree, folder)})
    paths = {path.relative_to(folder).as_posix(): path for path in tree.walk(folder)}
    if not paths:
        manifests = (_name(tree, path) for path in tree.search(tree.root, MANIFEST_ENDINGS))
        cause = f"the repository has no folder `{request.address.member}` at this version"
        raise Failure("fetch-failed", cause, folder_hint(manifests))
    if kustomization_in(tree, folder) and not request.options.has("path"):
        return _build(tree, folder, network)
    names, notes = pick(paths, request.options("path"))
    tree.preload(paths[name] for name in names)
    texts = {name: _read(tree, paths[name]) for name in names}
    return Download(resolved, texts, mixed=True, notes=notes)


def _read(tree: RemoteTree, path: Path) -> bytes:
    content = tree.read(path) if path.is_relative_to(tree.root) else None
    if content is None:
        name = _name(tree, path) if path.is_relative_to(tree.root) else path.name
        cause = f"`{name}` is missing, or leads out of the repository"
        raise Failure("path-unsafe", cause, _PICK_FILES)
    return content


def _build(tree: RemoteTree, folder: Path, network: Network) -> Download:
    """A plain list of resources keeps upstream's bytes. Anything more is Kustomize's output."""
    # Closing the network also stops a Kustomize that an interrupted run has left running.
    kustomize = network.cleanup.enter_context(local_kustomize())
    staged = kustomize.stage(place_in(tree, tree.root, folder))
    if failures := [*staged.failures, *(hole.failure for hole in staged.holes)]:
        raise _reworded(failures[0])
    resolved = {"commit": tree.commit}
    if not staged.features:
        texts = {
            _name(tree, path): text
            for path, text in staged.listed.items()
            if any(yamlio.split(text))
        }
        return Download(resolved, texts)
    build = kustomize.build_staged(staged)
    if build.failure:
        raise _reworded(build.failure)
    output = b"---\n".join(built.text for built in build.objects)
    return Download(resolved, {"the build": output}, transformations=frozenset(staged.features))


def _reworded(failure: Failure) -> Failure:
    """The builder's remedies are edits to the kustomization, which only upstream can make."""
    finding = failure.finding
    if finding.rule in ("remote-entry", "path-unsafe"):
        finding = finding._replace(
            rule="path-unsafe",
            cause=f"{finding.cause}; what is outside the repository cannot be locked",
            remedy="Choose this repository's files with path=, "
            "and give the rest a source of its own.",
        )
    elif finding.rule == "file-missing":
        finding = finding._replace(rule="path-unsafe", remedy=_PICK_FILES)
    elif finding.rule in ("build-failed", "not-built"):
        finding = finding._replace(rule="render-failed", remedy=_PICK_FILES)
    elif finding.rule == "unreadable":
        finding = finding._replace(remedy="Tell upstream.")
    return Failure.of(finding)
