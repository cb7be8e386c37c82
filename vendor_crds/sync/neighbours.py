"""What a kustomization's other local entries bring into its build."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from vendor_crds.files.kustomizations import kustomization_in
from vendor_crds.files.trees import Tree
from vendor_crds.kube.objects import KubeObject
from vendor_crds.sources.manifests import find_objects
from vendor_crds.sources.project import Project


def local_objects(tree: Tree, project: Project, planned: Collection[Path] = ()) -> dict[str, Path]:
    """CRDs by name, and other objects by identity, as in a lock."""
    files, crds = [], []
    for path in sorted(project.listed.keys() - project.owned - set(planned)):
        if tree.is_file(path):
            files.append(path)
        elif kustomization_in(tree, path):
            crds += _crds_built_by(tree, path)
    return {
        found.name if found.is_crd else found.identity: found.file
        for found in (*crds, *find_objects(tree, files, b"kind"))
        if found.file and not found.is_local_config
    }


def _crds_built_by(tree: Tree, folder: Path) -> list[KubeObject]:
    # Imported only now, since few kustomizations with sources also list a folder.
    from vendor_crds.kustomize import plain
    from vendor_crds.kustomize.building import local_kustomize
    from vendor_crds.kustomize.tree_artifact import place_on_disk

    with local_kustomize(installs=False) as kustomize:
        scratch = kustomize.copy(place_on_disk(tree, folder))
        if not any(map(plain.declares_crd, scratch.listed.values())):
            return []
        build = kustomize.build_copy(scratch)
    # After a failure the patches are not applied, and one may delete any of the CRDs.
    if build.failure and scratch.edits:
        return []
    objects = (KubeObject(built.body, built.origin) for built in build.objects)
    return [found for found in objects if found.is_crd]
