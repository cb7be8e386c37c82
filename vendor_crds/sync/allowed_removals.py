"""A note in git's folder of the removals that a sync was allowed, until they are committed.

Without it, the next sync would find those CRDs in the last commit and ask for consent again.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from vendor_crds.files import git
from vendor_crds.kube.values import map_at, texts_at


def read(root: Path) -> dict[Path, list[str]]:
    """The names of the CRDs, by kustomization."""
    try:
        noted = map_at(json.loads(_file(root).read_bytes()))
    except (OSError, ValueError):
        return {}
    return {Path(file): texts_at(noted, file) for file in noted}


def write(root: Path, allowed: Mapping[Path, list[str]]) -> None:
    with suppress(OSError):  # At worst, the user is asked again.
        _file(root).write_text(json.dumps({str(file): names for file, names in allowed.items()}))


def _file(root: Path) -> Path:
    return git.git_dir(root) / "vendor-crds-removals"
