"""A folder in a git repository."""

from __future__ import annotations

import tempfile
import threading
from pathlib import Path

from vendor_crds.fetch.git_remote import RemoteTree
from vendor_crds.fetch.network import Network
from vendor_crds.fetch.unpack import extract
from vendor_crds.files.kustomizations import MANIFEST_ENDINGS, is_remote, kustomization_in
from vendor_crds.files.trees import join
from vendor_crds.findings import Failure
from vendor_crds.kube import build, yamlio
from vendor_crds.kube.values import list_at, text_at, texts_at
from vendor_crds.sources.request import Download, Request
from vendor_crds.sync.upstream.picking import folder_hint, pick

_PLUGIN_KEYS = ("generators", "transformers", "validators")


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
            return _read_folder(tree, join(tree.root, address.member), request)
        except Failure as failure:
            found = failure.finding
            if found.file is None:
                raise
            # The scratch folder's path means nothing to the user.
            place = f"{_name(tree, found.file)}, line {found.line or 1}"
            raise Failure(found.rule, f"{place}: {found.cause}", "Tell upstream.") from None


def _name(tree: RemoteTree, path: Path) -> str:
    return path.relative_to(tree.root).as_posix()


def _read_folder(tree: RemoteTree, folder: Path, request: Request) -> Download:
    resolved = {"commit": tree.commit}
    if tree.is_file(folder):
        return Download(resolved, {_name(tree, folder): _read(tree, folder)})
    paths = {path.relative_to(folder).as_posix(): path for path in tree.walk(folder)}
    if not paths:
        manifests = (_name(tree, path) for path in tree.search(tree.root, MANIFEST_ENDINGS))
        cause = f"the repository has no folder `{request.address.member}` at this version"
        raise Failure("fetch-failed", cause, folder_hint(manifests))
    kustomization = kustomization_in(tree, folder)
    if kustomization and not request.options.has("path"):
        return _read_kustomization(tree, kustomization)
    names, notes = pick(paths, request.options("path"))
    tree.preload(paths[name] for name in names)
    texts = {name: _read(tree, paths[name]) for name in names}
    return Download(resolved, texts, mixed=True, notes=notes)


def _read(tree: RemoteTree, path: Path) -> bytes:
    content = tree.read(path) if path.is_relative_to(tree.root) else None
    if content is None:
        name = _name(tree, path) if path.is_relative_to(tree.root) else path.name
        cause = f"`{name}` is missing, or leads out of the repository"
        raise Failure("path-unsafe", cause, "Choose the CRD files with path=.")
    return content


def _read_kustomization(tree: RemoteTree, file: Path) -> Download:
    resources = [member.file for member in build.resource_files(tree, file)]
    kustomizations = _kustomizations(tree, file)
    for kustomization in kustomizations:
        _require_self_contained(tree, kustomization)
    tree.preload(resources)
    texts = {path: _read(tree, path) for path in resources}
    features = frozenset(key for it in kustomizations for key in it.transformations)
    if not features:
        filled = {
            _name(tree, path): text for path, text in texts.items() if any(yamlio.split(text))
        }
        return Download({"commit": tree.commit}, filled)
    folders = {it.file.parent for it in kustomizations}
    needed = {path for folder in folders for path in tree.walk(folder)} - texts.keys()
    tree.preload(needed)
    texts |= {path: content for path in needed if (content := tree.read(path)) is not None}
    with tempfile.TemporaryDirectory(prefix="vendor-crds-") as scratch:
        extract(Path(scratch), {_name(tree, path): texts[path] for path in texts})
        folder = Path(scratch, _name(tree, file.parent))
        built = build.run_kustomize(folder, because=", ".join(sorted(features)), confined=True)
    return Download({"commit": tree.commit}, {"the build": built}, transformations=features)


def _kustomizations(tree: RemoteTree, file: Path) -> list[build.Kustomization]:
    """All that take part in the build, including folders of transformers and the like."""
    found = {file: build.Kustomization.read(tree, file)}
    waiting = [found[file]]
    for kustomization in waiting:
        plugins = (it for key in _PLUGIN_KEYS for it in texts_at(kustomization.body, key))
        for path in (
            *kustomization.local_paths,
            *(join(kustomization.file.parent, it) for it in plugins),
        ):
            if (nested := kustomization_in(tree, path)) and nested not in found:
                found[nested] = build.Kustomization.read(tree, nested)
                waiting.append(found[nested])
    return waiting


def _require_self_contained(tree: RemoteTree, kustomization: build.Kustomization) -> None:
    """Kustomize would fetch the rest itself: past the mirrors, the limits and the lock."""
    body = kustomization.body
    keys = (*_PLUGIN_KEYS, "crds", "configurations", "patchesStrategicMerge")
    references = [*kustomization.entries, *(it for key in keys for it in texts_at(body, key))]
    for key in ("patches", "patchesJson6902", "replacements"):
        references += (text_at(item, "path") for item in list_at(body, key))
    for item in (*list_at(body, "configMapGenerator"), *list_at(body, "secretGenerator")):
        files = (*texts_at(item, "files"), *texts_at(item, "envs"))
        references += (file.split("=", 1)[-1] for file in files)
    for reference in (*references, text_at(body, "openapi", "path")):
        inside = join(kustomization.file.parent, reference).is_relative_to(tree.root)
        if "\n" not in reference and (is_remote(reference) or not inside):
            raise Failure(
                "path-unsafe",
                f"{_name(tree, kustomization.file)} refers to `{reference}`, which is outside "
                "the repository and cannot be locked",
                "Choose this repository's files with path=, and give the rest a source of its own.",
            )
