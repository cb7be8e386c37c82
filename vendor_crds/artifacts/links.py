"""Following a repository's symbolic links by name, so that none leads out of it."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from pathlib import Path

from vendor_crds import limits
from vendor_crds.artifacts.artifact import Artifact, File, join
from vendor_crds.files.trees import WorkTree
from vendor_crds.findings import Failure

# Each file by its name, with its target if it is a symbolic link.
Listing = dict[str, str | None]

_LINK_HOPS = 8
_NO_FILE = File(WorkTree(), Path())


def with_links_resolved(listing: Listing) -> dict[str, str]:
    """Each name with the regular file that it stands for. A link that leads out is dropped."""
    targets = {name: name for name, link in listing.items() if link is None}
    links = {
        name: join(posixpath.dirname(name), link)
        for name, link in listing.items()
        if link is not None
    }
    most = len(targets) + limits.ARCHIVE_MEMBERS
    for _ in range(_LINK_HOPS if links else 0):
        known, before = Artifact(dict.fromkeys(targets, _NO_FILE)), len(targets)
        for link, target in links.items():
            targets.update(list(_behind(link, target, known, targets)))
            if len(targets) > most:
                cause = f"symbolic links lead to more than {limits.ARCHIVE_MEMBERS:,} files"
                raise Failure("limit-exceeded", cause, f"Look at `{link}`, or exclude it.")
        if len(targets) == before:
            break
    return targets


def _behind(
    link: str, target: str, known: Artifact, targets: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    if target in targets:
        yield link, targets[target]
    elif target and not link.startswith(f"{target}/"):
        for name in known.below(target):
            yield link + name.removeprefix(target), targets[name]
