"""Writing a chart into a folder without touching anything that `export` did not write."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from pathlib import Path

from vendor_crds.cluster.parts import EXPORT_MARKER
from vendor_crds.delivery.chart import OWN_FILES
from vendor_crds.files.digest import sha256
from vendor_crds.files.trees import WorkTree, join
from vendor_crds.findings import Failure, shown
from vendor_crds.sources.lock import with_lf
from vendor_crds.sources.paths import require_plain


def changes(
    folder: Path, files: Mapping[str, bytes], overrides: Mapping[str, str]
) -> dict[Path, bytes | None]:
    """`overrides` are the keys of Chart.yaml that the user gave as flags."""
    disk, earlier = WorkTree(), _earlier_export(folder)
    generated = {name: content for name, content in files.items() if name not in OWN_FILES}
    wanted: dict[str, bytes | None] = {**dict.fromkeys(earlier), **generated}
    for name, content in wanted.items():
        present = disk.read(folder / name)
        if present not in (None, content) and _digest(present or b"") != earlier.get(name):
            cause = "export did not write this file as it is now"
            raise Failure("folder-foreign", cause, "Move it away, or delete it.", folder / name)
    wanted |= {name: disk.read(folder / name) or files[name] for name in OWN_FILES}
    for key, value in overrides.items():
        line = f"{key}: {json.dumps(value)}".encode()
        wanted["Chart.yaml"] = re.sub(
            rb"(?m)^%s:[^\r\n]*" % key.encode(), line, wanted["Chart.yaml"] or b""
        )
    record = {name: _digest(content) for name, content in generated.items()}
    wanted[EXPORT_MARKER] = f"{json.dumps(record, indent=2, sort_keys=True)}\n".encode()
    for name in wanted:
        require_plain(folder / EXPORT_MARKER, folder / name)
    return {
        folder / name: content
        for name, content in wanted.items()
        if disk.read(folder / name) != content
    }


def _digest(content: bytes) -> str:
    return sha256(with_lf(content))


def _earlier_export(folder: Path) -> dict[str, str]:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return {}
    try:
        record = json.loads((folder / EXPORT_MARKER).read_bytes())
        if all(folder / "charts" in join(folder, name).parents for name in record):
            return dict(record)
    except (OSError, ValueError, TypeError):
        pass
    cause = f"`{shown(folder)}` exists, and export did not write it"
    raise Failure("folder-foreign", cause, "Give a new or an empty folder.")
