"""Naming each cluster after its folder."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Sequence

from vendor_crds.model.root import Root

_CLUSTER_FOLDER = re.compile(r"(?:.*?/)??clusters/([^/]+)(?=/|$)")
_GENERIC_FOLDERS = ("flux", "flux-system", "cluster", "config", "base")


def cluster_folder(path: str) -> str:
    """`clusters/NAME`, with the folders above it, for a file below one."""
    match = _CLUSTER_FOLDER.match(posixpath.dirname(path))
    return match[0] if match else ""


def names_of(roots: Sequence[Root]) -> list[str]:
    """Each is named after the folder that tells it from the others."""
    paths = [root.path.split("/") if root.path else [] for root in roots]
    names = [
        root.name or _name(own, [other for other in paths if other is not own])
        for root, own in zip(roots, paths, strict=True)
    ]
    repeated = {name for name, number in Counter(names).items() if number > 1}
    return [
        root.name or (root.path if name in repeated and root.path else name)
        for root, name in zip(roots, names, strict=True)
    ]


def _name(own: list[str], others: list[list[str]]) -> str:
    if named := _CLUSTER_FOLDER.match("/".join(own)):
        return named[1]
    telling = [step for step in own if all(step not in other for other in others)]
    specific = [step for step in telling if step not in _GENERIC_FOLDERS]
    if specific:
        return specific[0 if others else -1]
    return (telling or own or ["default"])[-1]
