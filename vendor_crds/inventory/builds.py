"""A manifest as each of the builds that hold it would send it to a cluster."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from pathlib import Path

from vendor_crds.inventory.appliers import FLUX_MARK, Topology
from vendor_crds.inventory.patches import PATCHING_KEYS, Via, as_built, patches_of
from vendor_crds.inventory.survey import Survey
from vendor_crds.kube import build
from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.patch import Patch
from vendor_crds.sources.manifests import find_objects


class Builds:
    """The builds are worked out only once a kind turns up that some patch may select."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._is_patched: dict[str, bool] = {}

    @cached_property
    def _patches(self) -> list[Patch]:
        survey = self._survey
        holders = [
            (it.file.parent, it.body) for it in survey.kustomizations_mentioning(PATCHING_KEYS)
        ]
        patching = (it for it in survey.files if b"patches" in (survey.read(it) or b""))
        holders += (
            (survey.root, it.body.get("spec", {}))
            for it in find_objects(survey, patching, FLUX_MARK)
        )
        return [patch for folder, body in holders for patch in patches_of(survey, folder, body)]

    @cached_property
    def _ways(self) -> dict[Path, list[Via]]:
        """Through each applier, and through each outermost kustomization that has none."""
        survey, ways = self._survey, defaultdict(list)
        applied: set[Path] = set()
        for applier in Topology(survey).appliers:
            for file, via in applier.files.items():
                ways[file].append(applier.way_to(file))
                applied.update(it.file for it in via)
        everywhere = survey.kustomizations_mentioning(["resources", "bases"])
        included = {path for it in everywhere for path in it.local_paths}
        for file, _ in everywhere:
            if file not in applied and file.parent not in included:
                for member in build.resource_files(survey, file, strict=False):
                    ways[member.file].append(member.via)
        return ways

    def variants(self, found: KubeObject, within: list[Path]) -> list[KubeObject]:
        """With `within`, only the builds that start there count, if there are any."""
        if found.kind not in self._is_patched:
            self._is_patched[found.kind] = any(it.may_select(found.kind) for it in self._patches)
        ways = self._ways.get(found.file or Path()) if self._is_patched[found.kind] else None
        if not ways:
            return [found]
        chosen = [via for via in ways if via and any(map(via[0].file.is_relative_to, within))]
        distinct: list[KubeObject] = []
        for via in chosen or ways:
            built = as_built(self._survey, found, via)
            if built and all(built.body != other.body for other in distinct):
                distinct.append(built)
        return distinct
