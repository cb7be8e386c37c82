"""The files that source-controller leaves out of an artifact.

The patterns look like git's, but go-git matches them. It judges each file alone, by the last
pattern that matches the file or one of its folders, so `!` works below an excluded folder too.
"""

from __future__ import annotations

import re
from functools import cache
from itertools import groupby, pairwise
from typing import NamedTuple

from vendor_crds.cluster import globs
from vendor_crds.cluster.artifact import Artifact

IGNORE_FILE = ".sourceignore"


class _Defaults(NamedTuple):
    """Exclusions at any depth. Names and endings apply to folders as well as files."""

    folders: frozenset[str]
    names: frozenset[str]
    endings: tuple[str, ...] = ()


_GIT_FILES = _Defaults(
    frozenset({".git"}), frozenset({".gitignore", ".gitmodules", ".gitattributes"})
)
_CI_FILES = {
    ".drone.yml",
    ".gitlab-ci.yml",
    ".travis.yml",
    "appveyor.yml",
    "cloudbuild.yaml",
    "codeship-services.yml",
    "codeship-steps.yml",
}
_ALL_DEFAULTS = _Defaults(
    _GIT_FILES.folders | {".circleci", ".github"},
    _GIT_FILES.names | _CI_FILES | {".flux.yaml", ".goreleaser.yml", ".sops.yaml"},
    (".flv", ".gif", ".jpeg", ".jpg", ".png", ".tar.gz", ".wmv", ".zip"),
)


class _Rule(NamedTuple):
    # Matches the start of a file's name, written from `folder` on and with a slash at the end.
    regex: re.Pattern[str]
    excludes: bool
    # Where the patterns were written: "" or `apps/`.
    folder: str


def as_archived(artifact: Artifact, ignore: str | None = None) -> Artifact:
    """The artifact of a GitRepository with these files, and with `ignore` as its `spec.ignore`."""
    ignore_files = [
        name
        for name in artifact.names
        if name.endswith(IGNORE_FILE) and name.rpartition("/")[2] == IGNORE_FILE
    ]
    artifact.preload(ignore_files)
    by_folder = {}
    for name in ignore_files:
        folder = name.removesuffix(IGNORE_FILE)
        text = (artifact.read(name) or b"").decode(errors="surrogateescape")
        by_folder[folder] = _parse(text, folder)
    from_spec = _parse(ignore or "", "")
    # One pattern of the user's, anywhere, switches off every default but those for git's files.
    has_patterns = bool(from_spec) or any(by_folder.values())
    return _filtered(artifact, _GIT_FILES if has_patterns else _ALL_DEFAULTS, by_folder, from_spec)


def without_default_exclusions(artifact: Artifact) -> Artifact:
    """For an artifact whose `.sourceignore` files are not read, such as an ArtifactGenerator's."""
    return _filtered(artifact, _ALL_DEFAULTS, {}, [])


def _filtered(
    artifact: Artifact,
    defaults: _Defaults,
    by_folder: dict[str, list[_Rule]],
    from_spec: list[_Rule],
) -> Artifact:
    @cache
    def inherited(folder: str) -> tuple[list[_Rule], bool]:
        """The rules that hold in a folder, strongest first, and whether a default excludes it."""
        rules, excluded, prefix = by_folder.get("", []), False, ""
        for part in folder.split("/") if folder else ():
            prefix += f"{part}/"
            rules = by_folder.get(prefix, []) + rules
            excluded = excluded or part in defaults.folders or part in defaults.names
            excluded = excluded or part.endswith(defaults.endings)
        return from_spec + rules, excluded

    has_rules = bool(from_spec) or any(by_folder.values())
    dropped = set()
    for name in artifact.names if has_rules else _suspects(artifact.names, defaults):
        folder, _, base = name.rpartition("/")
        rules, excluded = inherited(folder)
        excluded = excluded or base in defaults.names or base.endswith(defaults.endings)
        for rule in rules:
            if rule.regex.match(f"{name}/", len(rule.folder)):
                excluded = rule.excludes
                break
        if excluded:
            dropped.add(name)
    if not dropped:
        return artifact
    kept = dict(artifact.files)
    for name in dropped:
        del kept[name]
    return Artifact(kept)


def _suspects(names: list[str], defaults: _Defaults) -> set[str]:
    """The few names that a default could match. A plain text search is quick on a large source."""
    listing = "\n".join(names)
    words = [*defaults.folders, *defaults.names, *defaults.endings]
    return {name for word in words if word in listing for name in names if word in name}


def _parse(text: str, folder: str) -> list[_Rule]:
    """Last line first. Neighbouring lines with the same effect share a rule, for speed."""
    lines = [line.removesuffix("\r") for line in reversed(text.split("\n"))]
    patterns = [line for line in lines if line.strip() and not line.startswith("#")]
    rules = []
    for includes, group in groupby(patterns, key=lambda pattern: pattern.startswith("!")):
        regexes = (_translate(pattern.removeprefix("!")) or "(?!)" for pattern in group)
        rules.append(_Rule(re.compile("|".join(regexes)), not includes, folder))
    return rules


def _translate(pattern: str) -> str | None:
    """None or "" for a pattern that matches nothing."""
    if not pattern.endswith("\\ "):
        pattern = pattern.rstrip(" ")
    only_folders = pattern.endswith("/")
    parts = pattern.removesuffix("/").split("/")
    if len(parts) == 1:
        steps = [(parts[0], True)]
    elif any("**" in part and part != "**" for part in parts):
        return None
    else:
        pairs = pairwise(["", *parts])
        steps = [(part, previous == "**") for previous, part in pairs if part not in ("", "**")]
    regex = ""
    for part, at_any_depth in steps:
        translated = globs.translate(part)
        if translated is None:
            return None
        # go-git takes the first name that fits, and never goes back to try a deeper one.
        regex += f"(?>(?:[^/]*+/)*?{translated}/)" if at_any_depth else f"{translated}/"
    return regex + r"(?!\Z)" if regex and only_folders else regex
