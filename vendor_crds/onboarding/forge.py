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
    """By the remote's host, or else by the forge's own files. Others read `.github` too."""
    host = re.match(r"(?:[\w+]+://)?(?:[^/@]*@)?([^/:]*)", remote_address(root).lower())
    found = [forge for word, forge in _BY_HOST.items() if host and word in host[1]]
    found += [forge for name, forge in _BY_FILE.items() if (root / name).exists()]
    return next(iter(found), None)
