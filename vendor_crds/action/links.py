"""The address at which the forge shows a line of the checkout."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from vendor_crds import github
from vendor_crds.action import checkout
from vendor_crds.findings import Failure
from vendor_crds.report.markdown import Link


def to_checkout() -> Link:
    """Links name the commit, so they stay right when the branch moves."""
    root, start = None, ""
    with suppress(Failure):
        view = "src/commit" if github.is_forgejo() else "blob"
        repository = os.environ.get("GITHUB_REPOSITORY", "")
        start = f"{github.server_url()}/{repository}/{view}/{checkout.head()}"
        root = checkout.root()

    def link(file: Path, line: int | None) -> str:
        if not (root and file.is_relative_to(root) and file.is_file()):
            return ""
        return f"{start}/{quote(os.fsencode(file.relative_to(root)))}" + f"#L{line}" * bool(line)

    return link
