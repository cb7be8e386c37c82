"""Telling whether an address names the user's own repository."""

from __future__ import annotations

import re
from pathlib import Path

from vendor_crds.files import git
from vendor_crds.findings import Failure
from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import text_at


def repository_name(url: str) -> str:
    """`host/owner/name`, the same for its https, ssh and scp-like addresses."""
    parts = re.fullmatch(r"(?:[\w+]+://)?(?:[^@/]*@)?([^/:]+)(?::\d+(?=/))?[/:]++(.*)", url.strip())
    if parts is None:
        return ""
    return f"{parts[1]}/{parts[2].rstrip('/').removesuffix('.git')}".lower()


def is_side_branch(source: KubeObject) -> bool:
    """Does a GitRepository follow another branch than the usual ones? It may hold other files."""
    return text_at(source.body, "spec", "ref", "branch") not in ("", "main", "master")


def remotes_of(root: Path) -> frozenset[str]:
    if git.find_root(root) != root:
        return frozenset()
    try:
        settings = git.query(root, "config", "--get-regexp", r"^remote\..*\.url$", accept=(0, 1))
    except Failure:
        return frozenset()
    urls = (line.partition(" ")[2] for line in settings.decode(errors="replace").splitlines())
    return frozenset(filter(None, map(repository_name, urls)))
