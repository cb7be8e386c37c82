"""The name of the Helm release that a HelmRelease installs."""

from __future__ import annotations

from hashlib import sha256

from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import text_at

_LONGEST = 53


def release_name(helm_release: KubeObject) -> str:
    return shortened(full_name(helm_release))


def full_name(helm_release: KubeObject) -> str:
    """The name as the HelmRelease spells it, which may be too long for Helm."""
    target = text_at(helm_release.body, "spec", "targetNamespace")
    name = text_at(helm_release.body, "spec", "releaseName")
    return name or "-".join(filter(None, (target, helm_release.name)))


def shortened(name: str) -> str:
    if len(name) <= _LONGEST:
        return name
    return f"{name[:40]}-{sha256(name.encode()).hexdigest()[:12]}"
