"""How large the Secret is in which Helm stores a release: its JSON, gzipped, in base64."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Callable, Mapping, Sequence

from vendor_crds import limits
from vendor_crds.helm.package import read_values
from vendor_crds.kube.values import JsonObject

SECRET_BYTES = limits.MIB
# Go compresses a little differently, and the post-renderer rewrites the manifest.
MARGIN = 0.05


def stored_files(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Helm stores no subchart."""
    return {name: text for name, text in files.items() if not name.startswith("charts/")}


def release_bytes(
    files: Callable[[], Mapping[str, bytes]],
    stored_bytes: int,
    values: JsonObject,
    manifest: Sequence[bytes],
) -> int:
    """An estimate within `MARGIN` near the limit, and no more than an upper bound well below it."""
    config = json.dumps(values)
    size = _in_base64(_in_base64(stored_bytes) + len(config) + sum(map(len, manifest)))
    if size < SECRET_BYTES * (1 - MARGIN):
        return size
    own = stored_files(files())
    defaults = read_values(own.pop("values.yaml", b""), "values.yaml")
    chart = [defaults, *(base64.b64encode(text).decode() for _, text in sorted(own.items()))]
    record = json.dumps([chart, config, b"---\n".join(manifest).decode(errors="replace")]).encode()
    # Helm's level takes ten times as long as the lowest, and never gives more.
    for level in (1, 9):
        size = _in_base64(len(zlib.compress(record, level)))
        if size < SECRET_BYTES * (1 - MARGIN):
            break
    return size


def _in_base64(size: int) -> int:
    return size * 4 // 3
