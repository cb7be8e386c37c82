"""A note in git's folder of the removals that a sync was allowed, until they are committed.

Without it, the next sync would find those CRDs in the last commit and ask for consent again. The
note holds only while nothing but a sync has touched vendor/, so `git reset --hard` ends it.
"""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from vendor_crds.files import git
from vendor_crds.files.kustomizations import VENDOR
from vendor_crds.kube.values import dig, map_at, texts_at


def read(root: Path) -> dict[Path, list[str]]:
    """The names of the CRDs, by kustomization."""
    try:
        noted = map_at(json.loads(_file(root).read_bytes()))
    except (OSError, ValueError):
        return {}
    return {
        Path(file): texts_at(note, "crds")
        for file, note in noted.items()
        if dig(note, "stamp") == _stamp(Path(file))
    }


def write(root: Path, allowed: Mapping[Path, list[str]]) -> None:
    notes = {str(file): {"crds": names, "stamp": _stamp(file)} for file, names in allowed.items()}
    with suppress(OSError):  # At worst, the user is asked again.
        _file(root).write_text(json.dumps(notes))


def _stamp(kustomization: Path) -> list[int]:
    """Git restores a file by creating it anew, which changes the time of its folder."""
    folders = sorted(folder for folder, _, _ in os.walk(kustomization.parent / VENDOR))
    with suppress(OSError):
        return [os.stat(folder).st_mtime_ns for folder in folders or [str(kustomization.parent)]]
    return []


def _file(root: Path) -> Path:
    return git.git_dir(root) / "vendor-crds-removals"
