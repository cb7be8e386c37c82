"""Where on GitHub this project is, for the files that have to name it."""

from __future__ import annotations

import json
import re
from importlib import metadata
from typing import NamedTuple

from vendor_crds.findings import Failure
from vendor_crds.kube.values import text_at

_REPOSITORY = r"[\w.-]+/[\w.-]+"


class Origin(NamedTuple):
    repository: str
    ref: str


def find_origin(given: str | None) -> Origin:
    remedy = (
        "Pass --from OWNER/REPO@REF: the GitHub repository of vendor-crds, and a commit or tag."
    )
    if given is None:
        if origin := _installed_from():
            return origin
        raise Failure("usage", "this copy was not installed from GitHub", remedy)
    parts = re.fullmatch(rf"({_REPOSITORY})@(\w[\w./-]*)", given, re.ASCII)
    if not parts:
        raise Failure("usage", f"`{given}` is not OWNER/REPO@REF", remedy)
    return Origin(parts[1], parts[2])


def _installed_from() -> Origin | None:
    """The repository and commit that the installer noted in direct_url.json, if on GitHub."""
    try:
        noted = json.loads(
            metadata.distribution("vendor-crds").read_text("direct_url.json") or "{}"
        )
    except (metadata.PackageNotFoundError, ValueError):
        return None
    url = re.search(rf"[/@]github\.com[/:]({_REPOSITORY}?)(?:\.git)?/?$", text_at(noted, "url"))
    commit = text_at(noted, "vcs_info", "commit_id")
    return Origin(url[1], commit) if url and commit else None
