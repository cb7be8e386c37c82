"""A HelmRelease that a source follows, as a cluster gets it after patches and substitution."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from vendor_crds import versions
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import dig, map_at, text_at
from vendor_crds.model import unknowns
from vendor_crds.model.resources import OWNER_KINDS, Resource

ALIGN_VERSIONS = (
    "Remove the patch that changes the version, or give this cluster its own CRDs, "
    "with the chart's address as the source."
)


def is_followed(resource: Resource, file: Path, name: str) -> bool:
    """`name` is the one in the file, which Kustomize may have given a prefix or a suffix."""
    if resource.file != file or OWNER_KINDS.get(resource.key[:2]) != "HelmRelease":
        return False
    document = resource.origin.document
    written = text_at(yamlio.load_first(document.text), "metadata", "name") if document else ""
    return name in ("", written or resource.name)


def other_version(release: Resource, resources: Iterable[Resource], pinned: str | None) -> str:
    """The chart version or range that the release asks for, if it is known not to be `pinned`."""
    asked = _asked_version(release, resources).lstrip("= ")
    if not pinned or unknowns.is_marked(asked) or "${" in asked:
        return ""
    return "" if versions.same_version(asked, pinned) else asked


def _asked_version(release: Resource, resources: Iterable[Resource]) -> str:
    reference = map_at(release.body, "spec", "chartRef")
    if not reference:
        return str(dig(release.body, "spec", "chart", "spec", "version") or "*")
    namespace = text_at(reference, "namespace") or release.namespace
    wanted = (text_at(reference, "kind"), namespace, text_at(reference, "name"))
    for source in resources:
        if (source.kind, source.namespace, source.name) == wanted:
            spec = map_at(source.body, "spec")
            asked = spec.get("version") or dig(spec, "ref", "semver") or dig(spec, "ref", "tag")
            return str(asked or "").partition("@")[0]
    return ""
