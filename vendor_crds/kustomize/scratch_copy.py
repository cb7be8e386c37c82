"""The scratch copy of a build, as a value: its files, where each came from, and what it lacks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from vendor_crds.findings import Failure, shown
from vendor_crds.kube.objects import Origin

# Everything in the scratch copy is named so, with a number.
PREFIX = "scratch-copy-"
TOP = f"{PREFIX}0"


class Input(NamedTuple):
    """One document of a file that a kustomization lists."""

    text: bytes
    origin: Origin


class Hole(NamedTuple):
    """An entry that was left out, because it cannot be had from here."""

    entry: str
    failure: Failure
    origin: Origin
    # The files and folders that it may read. "" is the whole artifact.
    paths: Sequence[str] = ()
    # It only adds objects, as a base does. A component or a plugin may change the others too.
    only_adds: bool = False


@dataclass
class ScratchCopy:
    files: dict[str, bytes] = field(default_factory=dict)
    # By the number in a copy's name: the documents, the kustomizations, and what users call each.
    inputs: dict[int, Input] = field(default_factory=dict)
    kustomizations: dict[int, Origin] = field(default_factory=dict)
    labels: dict[int, str | Path] = field(default_factory=dict)
    # The kind and name of what each generator makes, and its kustomization.
    generated: list[tuple[str, str, Origin]] = field(default_factory=list)
    # The fields that make it more than a plain list of resources.
    features: set[str] = field(default_factory=set)
    # It is a plain list, but in a form on which only Kustomize can rule.
    is_unusual: bool = False
    # The text of patches and the like, and of the values that generators put into Secrets.
    edits: list[bytes] = field(default_factory=list)
    secrets: list[bytes] = field(default_factory=list)
    checkout_files: set[Path] = field(default_factory=set)
    # The content of those among them that are listed as resources, in the order of the build.
    listed: dict[Path, bytes] = field(default_factory=dict)
    holes: list[Hole] = field(default_factory=list)
    # Why Kustomize would fail. Copying goes on around these, to learn what else there is.
    failures: list[Failure] = field(default_factory=list)

    def label(self, number: int, default: str) -> str:
        label = self.labels.get(number, default)
        return label if isinstance(label, str) else shown(label)

    @cached_property
    def digest(self) -> str:
        whole = sha256()
        for name, content in self.files.items():
            whole.update(b"%s %d " % (name.encode(), len(content)))
            whole.update(content)
        return whole.hexdigest()


def is_build_failure(failure: Failure) -> bool:
    """Whether Flux would fail on it too. Any other failure may be this machine's."""
    return failure.finding.rule in ("build-failed", "file-missing", "path-unsafe", "unreadable")
