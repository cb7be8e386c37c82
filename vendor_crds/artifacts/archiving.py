"""What source-controller makes of a git checkout or an OCI layer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from vendor_crds.artifacts.artifact import Artifact, File, join
from vendor_crds.artifacts.sourceignore import without_ignored
from vendor_crds.findings import Failure

NEVER_ARCHIVED = "Flux gets no symbolic link, and no file that git or .sourceignore ignores."


class Include(NamedTuple):
    """An entry of a GitRepository's `spec.include`."""

    artifact: Artifact
    from_path: str
    to_path: str


def archived(
    whole: Artifact,
    ignore: str | None = None,
    sparse_checkout: Sequence[str] = (),
    includes: Sequence[Include] = (),
) -> Artifact:
    """The artifact of a source with these files and these fields. It fails where Flux does."""
    artifact = _checked_out(whole, sparse_checkout) if sparse_checkout else whole
    for include in includes:
        artifact = Artifact({**artifact.files, **_included(include, artifact)})
    # A .sourceignore that is a link is read, so links go last.
    return without_ignored(artifact, ignore).without(whole.linked)


def _checked_out(whole: Artifact, entries: Sequence[str]) -> Artifact:
    """An entry is a prefix of text: `deploy` also brings `deploy-crds/`."""
    prefixes = tuple(entry.removeprefix("./") for entry in entries)
    artifact = Artifact(
        {name: whole.files[name] for name in whole.names if name.startswith(prefixes)}
    )
    for entry in entries:
        if not _has(artifact, join("", entry.lstrip("/"))):
            cause = f"`sparseCheckout` names `{entry}`, which the repository does not have"
            raise Failure("build-failed", cause, "Correct it, or remove it.")
    return artifact


def _included(include: Include, into: Artifact) -> dict[str, File]:
    """Flux renames the included folder onto `toPath`, so nothing is merged."""
    other = include.artifact
    start, target = (join("", path.lstrip("/")) for path in (include.from_path, include.to_path))
    if not _has(other, start):
        cause = f"`include` takes `{include.from_path}`, which that repository does not have"
        raise Failure("build-failed", cause, "Correct `fromPath`.")
    if into.is_folder(target) or (target in into.files and start not in other.files):
        cause = f"`include` copies to `{include.to_path}`, which exists, and Flux merges nothing"
        raise Failure("build-failed", cause, "Give a `toPath` that the repository does not have.")
    names = other.below(start) or [start]
    return {join(target, name.removeprefix(start).lstrip("/")): other.files[name] for name in names}


def _has(artifact: Artifact, name: str) -> bool:
    return name in artifact.files or artifact.is_folder(name)
