"""Counting how many objects were checked, and of what was not."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from typing import Literal

from vendor_crds.findings import count, some
from vendor_crds.model.resources import Resource
from vendor_crds.model.revision import Revision

Reason = Literal[
    "patch",
    "template",
    "unreadable",
    "no-crd",
    "no-server",
    "placeholder",
    "cel",
    "helmrelease",
    "not-built",
    "unapplied",
]

# The noun, and what follows it.
_PHRASES: dict[Reason, tuple[str, str]] = {
    "patch": ("Kustomize patch", ""),
    "template": ("template", ""),
    "unreadable": ("file", "that cannot be read"),
    "no-crd": ("object", "with no CRD here"),
    "no-server": ("object", "for which there was no API server"),
    "placeholder": ("object", "in part, for variables or encrypted values"),
    "cel": ("object", "in part, for CEL rules"),
    "helmrelease": ("HelmRelease", "whose rendered resources are unknown"),
    "not-built": ("part", "that could not be built"),
    "unapplied": ("file", "that no cluster builds"),
}
_MOST_NAMED = 10


class Coverage:
    """It starts with the parts of a revision that hold no object to check."""

    def __init__(self, revision: Revision) -> None:
        self._checked: set[Hashable] = set()
        self._not_checked: defaultdict[Reason, set[Hashable]] = defaultdict(set)
        self._labels: defaultdict[Reason, dict[str, None]] = defaultdict(dict)
        for number, skipped in enumerate(revision.skipped):
            self._not_checked[skipped.reason].add(number)
        for gap in (gap for cluster in revision.clusters for gap in cluster.gaps):
            is_chart = gap.owner.release is not None and not gap.owner.release.is_rendered
            reason: Reason = "helmrelease" if is_chart else "not-built"
            self._not_checked[reason].add(gap.owner.id)
        self._not_checked["unapplied"].update(resource.file for resource in revision.unapplied)

    def add(self, resource: Resource) -> None:
        self._checked.add(resource.manifest)
        if resource.unknown_paths:
            self.skip("placeholder", resource)

    def skip(self, reason: Reason, resource: Resource) -> None:
        self._labels[reason][resource.label] = None
        self._not_checked[reason].add(resource.manifest)

    @property
    def checked(self) -> int:
        return len(self._checked)

    @property
    def checked_in_part(self) -> int:
        return len(self._not_checked["placeholder"] | self._not_checked["cel"])

    @property
    def not_checked(self) -> dict[Reason, int]:
        numbers = {reason: len(self._not_checked[reason]) for reason in _PHRASES}
        return {reason: number for reason, number in numbers.items() if number}

    def as_data(self) -> dict[str, object]:
        return {"checked": self.checked, "not_checked": self.not_checked}

    def as_lines(self, *, with_names: bool = False) -> list[str]:
        parts = []
        for reason, number in self.not_checked.items():
            noun, rest = _PHRASES[reason]
            names = some(self._labels[reason], _MOST_NAMED) if with_names else ""
            parts.append(
                " ".join(filter(None, (count(number, noun), rest, names and f"({names})")))
            )
        return [f"Not checked: {'; '.join(parts)}."] if parts else []
