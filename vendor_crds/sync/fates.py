"""What Flux would do to a CRD that leaves a kustomization, by the clusters of the last commit."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from vendor_crds.artifacts import checkout
from vendor_crds.cluster import snapshots
from vendor_crds.cluster.revision import build
from vendor_crds.controllers.toolbox import open_toolbox
from vendor_crds.fetch.network import Network
from vendor_crds.files import git
from vendor_crds.findings import Failure
from vendor_crds.model import deletion
from vendor_crds.model.resources import Resource
from vendor_crds.programs.sandbox import cores
from vendor_crds.settings import read_settings

_AND_ITS_OBJECTS = "and with it every object of its kind"


def fates(kustomization: Path, names: Collection[str]) -> dict[str, str]:
    """For each CRD, words that can follow a semicolon. It builds, offline and without charts."""
    crds: list[Resource] = []
    with suppress(Failure):
        crds = [crd for crd in _committed_crds(kustomization) if kustomization in crd.origin.via]
    return {name: _fate([crd for crd in crds if crd.name == name]) for name in names}


def _committed_crds(kustomization: Path) -> list[Resource]:
    root = git.require_root(kustomization, "reading the last commit")
    commit = git.resolve(root, "HEAD")
    if commit is None:
        return []
    files = checkout.committed(root, commit)
    snapshot = snapshots.of_files(files, read_settings(files, root))
    with open_toolbox(
        Network((), 1, cores()), offline=True, show_progress=lambda *_: None
    ) as tools:
        clusters = build(snapshot, tools, charts=False).clusters
    return [crd for cluster in clusters for crd in cluster.crds if crd.owner.is_applied]


def _fate(copies: list[Resource]) -> str:
    exposed = [
        copy for copy in copies if deletion.prunes(copy.owner) and not deletion.is_spared(copy)
    ]
    if certain := [copy for copy in exposed if not copy.is_unbuilt]:
        return f"{certain[0].owner.label} would then delete it, {_AND_ITS_OBJECTS}"
    if exposed or not copies:
        return f"git does not show whether Flux would then delete it, {_AND_ITS_OBJECTS}"
    reason = "it is protected" if deletion.is_spared(copies[0]) else "pruning is off"
    return f"Flux would not delete it, since {reason}, but a rebuilt cluster would lack it"
