"""The files and repositories that upstream's kustomization refers to, as the lock lists them."""

from __future__ import annotations

from vendor_crds.downloads.downloader import Downloads
from vendor_crds.fetch.network import redacted
from vendor_crds.findings import Finding
from vendor_crds.sources.lock import FLOATING_PART, PINNED_PART


def as_locked(downloads: Downloads) -> dict[str, str]:
    return {
        (FLOATING_PART if reference in downloads.floating else PINNED_PART) + reference: identity
        for reference, identity in downloads.identities.items()
    }


def warnings(downloads: Downloads) -> list[Finding]:
    return [
        Finding(
            "warning",
            "floating-ref",
            f"upstream refers to {redacted(reference)}, which pins no release",
            "It stays as locked; move it with `vendor-crds sync --refresh`.",
        )
        for reference in sorted(downloads.floating)
    ]
