"""Which forge hosts the repository."""

from __future__ import annotations

import re
from pathlib import Path

from vendor_crds.renovate.renovate_config import remote_address

_BY_HOST = {
    "github": "github",
    "gitlab": "gitlab",
    "forgejo": "forgejo",
    "codeberg": "forgejo",
    "gitea": "gitea",
}
_BY_FILE = {
    ".forgejo": "forgejo",
    ".gitea": "gitea",
    ".gitlab-ci.yml": "gitlab",
    ".gitlab": "gitlab",
}


def find_forge(root: Path) -> str | None:
    """The forge that the remote's host names, or else the one whose files are there.

    `.github` tells nothing, since other forges read it too.
    """
    host = re.match(r"(?:[\w+]+://)?(?:[^/@]*@)?([^/:]*)", remote_address(root).lower())
    forges = [forge for word, forge in _BY_HOST.items() if host and word in host[1]]
    forges += [forge for name, forge in _BY_FILE.items() if (root / name).exists()]
    return next(iter(forges), None)
