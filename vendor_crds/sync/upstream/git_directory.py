"""A folder in a git repository."""

from __future__ import annotations

from pathlib import Path

from vendor_crds.downloads.downloader import Downloads
from vendor_crds.fetch.git_remote import RemoteTree
from vendor_crds.files.kustomizations import MANIFEST_ENDINGS, kustomization_in
from vendor_crds.files.trees import join
from vendor_crds.findings import Failure, shown
from vendor_crds.kustomize.tree_artifact import place_in
from vendor_crds.sources.request import Download, Request
from vendor_crds.sync.upstream import kustomized
from vendor_crds.sync.upstream.picking import PICK_FILES, folder_hint, pick


def fetch(request: Request, downloads: Downloads) -> Download:
    address = request.address
    tree = downloads.git_tree(address.location, request.locked_at or address.version or "HEAD")
    with tree:
        try:
            return _read_folder(tree, join(tree.root, address.member), request, downloads)
        except Failure as failure:
            finding = failure.finding
            if finding.file is None:
                raise
            # The scratch folder's path means nothing to the user.
            place = f"{_name(tree, finding.file)}, line {finding.line or 1}"
            cause = finding.cause.replace(f"{shown(tree.root)}/", "")
            raise Failure(finding.rule, f"{place}: {cause}", finding.remedy) from None


def _name(tree: RemoteTree, path: Path) -> str:
    return path.relative_to(tree.root).as_posix()


def _read_folder(
    tree: RemoteTree, folder: Path, request: Request, downloads: Downloads
) -> Download:
    resolved = {"commit": tree.commit}
    if tree.is_file(folder):
        return Download(resolved, {_name(tree, folder): _read(tree, folder)})
    paths = {path.relative_to(folder).as_posix(): path for path in tree.walk(folder)}
    if not paths:
        manifests = (_name(tree, path) for path in tree.search(tree.root, MANIFEST_ENDINGS))
        cause = f"the repository has no folder `{request.address.member}` at this version"
        raise Failure("fetch-failed", cause, folder_hint(manifests))
    if kustomization_in(tree, folder) and not request.options.has("path"):
        place = place_in(tree, tree.root, folder)
        return kustomized.build(place, tree.root, resolved, downloads)
    names, notes = pick(paths, request.options("path"))
    tree.preload(paths[name] for name in names)
    texts = {name: _read(tree, paths[name]) for name in names}
    return Download(resolved, texts, mixed=True, notes=notes)


def _read(tree: RemoteTree, path: Path) -> bytes:
    content = tree.read(path) if path.is_relative_to(tree.root) else None
    if content is None:
        name = _name(tree, path) if path.is_relative_to(tree.root) else path.name
        cause = f"`{name}` is missing, or leads out of the repository"
        raise Failure("path-unsafe", cause, PICK_FILES)
    return content
