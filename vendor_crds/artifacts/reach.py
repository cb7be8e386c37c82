"""The user's files that a build may read, for when it cannot be run to find out."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from hashlib import sha256

from vendor_crds.artifacts.artifact import Artifact, join
from vendor_crds.files.kustomizations import NAMES
from vendor_crds.kube.values import Json

# These can lead out of their folder: to a base, a patch or a `file://` dependency.
_REFERRING = (*NAMES, "Chart.yaml", "requirements.yaml")
_UPWARD_PATH = re.compile(rb"""(?<![\w.-])\.\.(?:/[^\s"',\]}#]*+)?+(?![\w.-])""")
# What follows `path:`, a `chart:` that is no bare name, or Argo CD's `$values/`.
_NAMED_PATH = re.compile(
    r"""(?:\bpath["']?: *["']?|\bchart["']?: *["']?(?=[\w.-]*+/)|\$[\w-]++/)"""
    r"([\w./-]*+)(<<|\{\{|\*|)"
)


def paths_named_in(spec: Json) -> Iterator[str]:
    """Of a path with a template or a wildcard in it, the folder that is fixed."""
    for path, wildcard in _NAMED_PATH.findall(json.dumps(spec).replace('\\"', '"')):
        if fixed := join("/", path.rpartition("/")[0] if wildcard else path).lstrip("/"):
            yield fixed


def files_digest(artifact: Artifact, paths: Iterable[str]) -> str:
    """Of these files and folders, and of those that they refer to. It downloads nothing."""
    pending, seen = list(paths), set()
    contents: dict[str, bytes] = {}
    while pending:
        if (path := pending.pop()) in seen:
            continue
        seen.add(path)
        for name in (path, *artifact.below(path)):
            file = artifact.files.get(name)
            if file and not file.address and name not in contents:
                contents[name] = artifact.read(name) or b""
                pending += _referred_to(name, contents[name])
    whole = sha256()
    for name, content in sorted(contents.items()):
        whole.update(b"%s %d " % (name.encode(errors="replace"), len(content)))
        whole.update(content)
    return whole.hexdigest()


def _referred_to(name: str, content: bytes) -> list[str]:
    """Found in the text, since the file may be the very one that does not parse."""
    folder, base = posixpath.split(name)
    found = _UPWARD_PATH.findall(content) if base in _REFERRING else []
    return [join(folder, path.decode(errors="replace")) for path in found]
