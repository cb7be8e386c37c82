"""Pins that are ahead of their vendored files, so that the real change is still to come."""

from __future__ import annotations

from collections.abc import Iterator

from vendor_crds.findings import Finding
from vendor_crds.model.revision import Pin, Revision


def unsynced(base: Revision, head: Revision) -> Iterator[Finding]:
    earlier = {(pin.file, pin.files): pin for pin in base.declarations.pins}
    for pin in head.declarations.pins:
        if reason := _why_unsynced(pin, earlier.get((pin.file, pin.files))):
            yield Finding(
                "warning",
                "not-synced",
                f"what this pin brings was not judged: {reason}",
                "Run `vendor-crds sync`, and then this again.",
                pin.file,
                pin.line,
                subject=" ".join(filter(None, pin.dependency)),
            )


def _why_unsynced(pin: Pin, earlier: Pin | None) -> str:
    is_bumped = earlier and earlier.dependency != pin.dependency
    if (
        earlier
        and is_bumped
        and pin.unlocked_content
        and earlier.unlocked_content == pin.unlocked_content
    ):
        return "its version has changed, and its files have not"
    return pin.why_unsynced
