"""An account of how many objects were checked, and of what was not."""

from __future__ import annotations

from collections import Counter, defaultdict
from pathlib import Path
from typing import Literal

from vendor_crds.findings import Finding, count
from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import FieldPath

Reason = Literal["patch", "template", "unreadable", "no-crd", "placeholder", "cel", "helmrelease"]
_Key = tuple[Path | None, int, FieldPath]

_PHRASES: dict[Reason, tuple[str, str]] = {
    "patch": ("Kustomize patch", ""),
    "template": ("template", ""),
    "unreadable": ("file", "that cannot be read"),
    "no-crd": ("object", "with no CRD here"),
    "placeholder": ("object", "in part, for variables or encrypted values"),
    "cel": ("object", "in part, for CEL rules"),
    "helmrelease": ("HelmRelease", "whose rendered resources are unknown"),
}


def key_of(found: KubeObject) -> _Key:
    return found.file, found.document.line, found.origin.position


class Coverage:
    def __init__(self) -> None:
        self.notes: list[Finding] = []
        self._checked: set[_Key] = set()
        self._in_part: defaultdict[Reason, set[_Key]] = defaultdict(set)
        self._skipped: Counter[Reason] = Counter()

    def add(self, found: KubeObject, *, except_for: Reason | None = None) -> None:
        self._checked.add(key_of(found))
        if except_for:
            self._in_part[except_for].add(key_of(found))

    def skip(self, reason: Reason, number: int = 1) -> None:
        self._skipped[reason] += number

    @property
    def checked(self) -> int:
        return len(self._checked)

    def _not_checked(self) -> dict[Reason, int]:
        tallies = {it: self._skipped[it] + len(self._in_part[it]) for it in _PHRASES}
        return {reason: number for reason, number in tallies.items() if number}

    def as_data(self) -> dict[str, object]:
        return {"checked": self.checked, "not_checked": self._not_checked()}

    def as_lines(self) -> list[str]:
        parts = [
            f"{count(number, _PHRASES[reason][0])} {_PHRASES[reason][1]}".strip()
            for reason, number in self._not_checked().items()
        ]
        return [f"Not checked: {'; '.join(parts)}."] if parts else []
