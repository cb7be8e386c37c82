"""What a kustomization's other local entries bring into its build."""

from __future__ import annotations

from pathlib import Path

from vendor_crds.files.kustomizations import kustomization_in
from vendor_crds.files.trees import Tree, join
from vendor_crds.kube import build
from vendor_crds.kube.objects import CRD_MARK
from vendor_crds.kube.values import list_at, text_at, texts_at
from vendor_crds.sources.manifests import find_objects
from vendor_crds.sync.plan import Plan


def local_objects(tree: Tree, plan: Plan) -> dict[str, Path]:
    """CRDs by name, and other objects by identity, as in a lock."""
    project = plan.project
    direct, nested = [], list[Path]()
    for path in sorted(project.listed.keys() - project.owned - plan.files.keys()):
        if tree.is_file(path):
            direct.append(path)
        elif kustomization := kustomization_in(tree, path):
            members = build.resource_files(tree, kustomization, strict=False)
            nested += (it.file for it in members if not any(_deletes(tree, k) for k in it.via))
    # Another kustomization may rename its objects, but never a CRD.
    crds = (it for it in find_objects(tree, nested, CRD_MARK) if it.is_crd)
    return {
        found.name if found.is_crd else found.identity: found.file
        for found in (*crds, *find_objects(tree, direct, b"kind"))
        if found.file
    }


def _deletes(tree: Tree, kustomization: build.Kustomization) -> bool:
    """Then what it lists need not be in its build."""
    file, body = kustomization
    names = [text_at(it, "path") for it in list_at(body, "patches")]
    names += (it for it in texts_at(body, "patchesStrategicMerge") if "\n" not in it)
    texts = (tree.read(it) or b"" for it in (file, *(join(file.parent, it) for it in names)))
    return any(b"$patch" in text for text in texts)
