"""The tag that a Flux source's `ref.semver` selects."""

from __future__ import annotations

from vendor_crds import semver, versions
from vendor_crds.findings import Failure


def newest_tag(constraint: str, tags: list[str]) -> str:
    # Unlike Helm, Flux does not take `v1` or `1.2` for a version.
    newest = semver.newest(constraint, [tag for tag in tags if tag.count(".") >= 2])
    if newest is None:
        near = ", ".join(versions.nearest(constraint, tags))
        remedy = f"The nearest are: {near}." if near else "Check the address and the range."
        raise Failure("version-unknown", f"no tag matches the range `{constraint}`", remedy)
    return newest
