"""What a kustomization is called and what it points at. Cheap to import."""

from __future__ import annotations

import re
from pathlib import Path

from vendor_crds.files.trees import Tree

NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
MANIFEST_ENDINGS = (".yaml", ".yml", ".json")
VENDOR = "vendor"

_REMOTE = re.compile(
    r"[a-z][a-z0-9+]*://|git::|[\w.-]+@[\w.-]+:|github\.com[/:]|[\w-]+(?:\.[\w-]+)+/\S*\?ref=",
    re.IGNORECASE,
)


def is_remote(entry: str) -> bool:
    return _REMOTE.match(entry) is not None


def kustomization_in(tree: Tree, folder: Path) -> Path | None:
    return next((folder / name for name in NAMES if tree.is_file(folder / name)), None)


def kustomizations_below(tree: Tree, folder: Path) -> list[Path]:
    return [path for path in tree.search(folder, NAMES) if path.name in NAMES]
