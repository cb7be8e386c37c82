"""The files that source-controller leaves out of an artifact.

The patterns look like git's, but go-git matches them. It judges each file alone, by the last
pattern that matches the file or one of its folders, so `!` works below an excluded folder too.
"""

from __future__ import annotations

from functools import cache
from itertools import pairwise
from typing import NamedTuple

from vendor_crds.artifacts.artifact import Artifact
from vendor_crds.files import globs
from vendor_crds.files.ignore_rules import Matcher, Rule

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


def without_ignored(artifact: Artifact, ignore: str | None = None) -> Artifact:
    """Without what its ignore files, the source's `spec.ignore` or the defaults exclude."""
    ignore_files = [
        name
        for name in artifact.names
        if name.endswith(IGNORE_FILE) and name.rpartition("/")[2] == IGNORE_FILE
    ]
    artifact.preload(ignore_files)
    matcher = _new_matcher()
    by_folder = {}
    for name in ignore_files:
        folder = name.removesuffix(IGNORE_FILE)
        text = (artifact.read(name) or b"").decode(errors="surrogateescape")
        by_folder[folder] = matcher.parse(_lines(text), folder)
    from_spec = matcher.parse(_lines(ignore or ""))
    # One pattern of the user's, anywhere, switches off every default but those for git's files.
    has_patterns = bool(from_spec) or any(by_folder.values())
    defaults = _GIT_FILES if has_patterns else _ALL_DEFAULTS
    return _filtered(artifact, defaults, matcher, by_folder, from_spec)


def without_default_exclusions(artifact: Artifact) -> Artifact:
    """For an artifact whose `.sourceignore` files are not read, such as an ArtifactGenerator's."""
    return _filtered(artifact, _ALL_DEFAULTS, _new_matcher(), {}, [])


def _new_matcher() -> Matcher:
    return Matcher(_translate, f"a source's {IGNORE_FILE} files and `spec.ignore`")


def _filtered(
    artifact: Artifact,
    defaults: _Defaults,
    matcher: Matcher,
    by_folder: dict[str, list[Rule]],
    from_spec: list[Rule],
) -> Artifact:
    @cache
    def inherited(folder: str) -> tuple[list[Rule], bool]:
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
        if strongest := next(matcher.matches(rules, name), None):
            excluded = strongest[0].excludes
        if excluded:
            dropped.add(name)
    return artifact.without(dropped)


def _suspects(names: list[str], defaults: _Defaults) -> set[str]:
    """The few names that a default could match. A plain text search is quick on a large source."""
    listing = "\n".join(names)
    words = [*defaults.folders, *defaults.names, *defaults.endings]
    return {name for word in words if word in listing for name in names if word in name}


def _lines(text: str) -> list[str]:
    return [line.removesuffix("\r") for line in text.split("\n")]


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
