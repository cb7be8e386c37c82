"""The CRDs in vendored files that Kustomize would leave out of the build."""

from __future__ import annotations

from collections.abc import Iterable

_LOCAL_CONFIG = b"config.kubernetes.io/local-config"


def left_out(contents: Iterable[bytes | None]) -> set[str]:
    marked = [content for content in contents if content and _LOCAL_CONFIG in content]
    if not marked:
        return set()
    from vendor_crds.kube.objects import readable_objects  # Most runs do without it.

    objects = (found for text in marked for found in readable_objects(text, None, _LOCAL_CONFIG))
    return {found.name for found in objects if found.is_crd and found.is_local_config}
