"""Telling whether an address names the user's own repository."""

from __future__ import annotations

import re
from pathlib import Path

from vendor_crds.files import git
from vendor_crds.findings import Failure


def repository_name(url: str) -> str:
    """`host/owner/name`, the same for its https, ssh and scp-like addresses."""
    parts = re.fullmatch(r"(?:[\w+]+://)?(?:[^@/]*@)?([^/:]+)(?::\d+(?=/))?[/:]+(.*)", url.strip())
    if parts is None:
        return ""
    return f"{parts[1]}/{parts[2].rstrip('/').removesuffix('.git')}".lower()


def remotes_of(root: Path) -> frozenset[str]:
    if git.find_root(root) != root:
        return frozenset()
    try:
        settings = git.query(root, "config", "--get-regexp", r"^remote\..*\.url$", accept=(0, 1))
    except Failure:
        return frozenset()
    urls = (line.partition(" ")[2] for line in settings.decode(errors="replace").splitlines())
    return frozenset(filter(None, map(repository_name, urls)))
