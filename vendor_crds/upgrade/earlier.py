"""What an edited manifest said at the base revision, which is what the cluster still holds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from vendor_crds.inventory.survey import Survey
from vendor_crds.kube.objects import KubeObject
from vendor_crds.sources.manifests import find_objects


class Earlier:
    def __init__(self, old: Survey, new: Survey, changed: Collection[Path]) -> None:
        self._old = old
        self._new = new
        self._changed = changed

    @cached_property
    def _by_identity(self) -> dict[str, list[KubeObject]]:
        found = defaultdict(list)
        files = (
            it for it in self._old.files if it in self._changed and not self._old.mentions_crd(it)
        )
        for manifest in find_objects(self._old, files, b"apiVersion"):
            found[manifest.identity].append(manifest)
        return found

    def version_of(self, manifest: KubeObject) -> KubeObject | None:
        if manifest.file not in self._changed:
            return None
        namesakes = self._by_identity.get(manifest.identity, [])
        in_place = [it for it in namesakes if it.file == manifest.file]
        moved = [it for it in namesakes if it.file and not self._new.is_file(it.file)]
        return next(iter(in_place or moved), None)
