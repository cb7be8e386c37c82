"""The repository's own Renovate config, and what it lets Renovate see."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from vendor_crds.files import git
from vendor_crds.files.trees import Tree, join
from vendor_crds.kube.patterns import compiled
from vendor_crds.kube.values import JsonObject, dig, list_at, map_at, text_at
from vendor_crds.renovate import json5, our_config
from vendor_crds.versions import number_in

_ENDINGS = (".json", ".jsonc", ".json5")
_FORGES = ("github", "gitlab", "forgejo", "gitea")
_BUILT_IN_PRESET = re.compile(r"[\w-]*:[\w.-]+(?:\(.*\))?")
_PRESET_FILE = re.compile(r"(?:\w+>)?(?>(?P<repository>[\w./-]+?)(?://|:))(?P<file>[\w./-]+)")
_IGNORING_PRESETS = {
    "config:base",
    "config:best-practices",
    "config:recommended",
    ":ignoreModulesAndTests",
}
_IGNORED_BY_PRESETS = ("vendor", "examples", "__tests__", "test", "tests", "__fixtures__")
_MOST_PRESET_FILES = 500
_MOST_RECURSIVE_PATTERNS = 100


class CannotTell(Exception):
    """A pattern is one that only Renovate can read."""


class Config(NamedTuple):
    file: Path
    # The presets that this repository holds, then the config itself. A later one overrides.
    layers: list[JsonObject]
    # Presets of other repositories, which may hold anything.
    remote_presets: list[str]

    def setting(self, *path: str) -> Any:
        values = (dig(layer, *path) for layer in reversed(self.layers))
        return next((value for value in values if value is not None), None)

    def merged(self, key: str) -> list[Any]:
        return [item for layer in self.layers for item in list_at(layer, key)]

    def managers(self) -> list[JsonObject]:
        listed = self.merged("customManagers") + self.merged("regexManagers")
        return [
            manager
            for manager in listed
            if isinstance(manager, dict) and manager.get("customType", "regex") == "regex"
        ]

    def leaves_out(self, manager: str) -> bool:
        """Whether `enabledManagers` is set and lacks the manager."""
        enabled = as_list(self.setting("enabledManagers"))
        return bool(enabled) and {manager, manager.removeprefix("custom.")}.isdisjoint(enabled)

    def flux_patterns(self) -> list[str]:
        return [pattern for layer in self.layers for pattern in _patterns(map_at(layer, "flux"))]

    def flux_reads(self, name: str) -> bool:
        return any(_matches(pattern, name) for pattern in self.flux_patterns())

    def ignoring(self, name: str) -> str | None:
        """The entry of `ignorePaths` that hides a file."""
        ignored = as_list(self.setting("ignorePaths"))
        return next((entry for entry in ignored if entry in name or _glob(entry, name)), None)

    def includes(self, name: str) -> bool:
        """Where `includePaths` is set, Renovate reads no other file."""
        included = as_list(self.setting("includePaths"))
        return not included or any(entry == name or _glob(entry, name) for entry in included)

    def reads_pin(self, name: str, text: str, line: int, number: str) -> bool:
        """Whether a custom manager takes `number` from that line of the file."""
        lines = text.split("\n")
        start = sum(len(earlier) + 1 for earlier in lines[: line - 1])
        for manager in self.managers():
            if not any(_matches(pattern, name) for pattern in _patterns(manager)):
                continue
            if manager.get("matchStrings") == our_config.manager()["matchStrings"]:
                seen = our_config.version_seen("\n".join(lines[max(line - 2, 0) : line]))
                if number_in(seen or "") == number:
                    return True
                continue
            patterns = tuple(as_list(manager.get("matchStrings")))
            is_recursive = manager.get("matchStringsStrategy") == "recursive"
            for position, version in _versions(patterns, text, is_recursive):
                if 0 <= position - start < len(lines[line - 1]) and number_in(version) == number:
                    return True
        return False


def as_list(value: Any) -> list[str]:
    """Renovate takes one string for a list of one."""
    values = value if isinstance(value, list) else [value]
    return [item for item in values if isinstance(item, str)]


def _patterns(manager: JsonObject) -> list[str]:
    older = [f"/{regex}/" for regex in as_list(manager.get("fileMatch"))]
    return as_list(manager.get("managerFilePatterns")) + older


def _compiled(pattern: str) -> Any:
    """Renovate's engine is RE2 too. It is slow to load, so our own patterns do without it."""
    regex = compiled(pattern)
    if regex is None:
        raise CannotTell
    return regex


def _matches(pattern: str, name: str) -> bool:
    if pattern.startswith("!"):
        plain = pattern.lstrip("!")
        return _matches(plain, name) != bool((len(pattern) - len(plain)) % 2)
    regex = re.fullmatch(r"/(.*)/(i?)", pattern)
    if not regex:
        return _glob(pattern.lower(), name.lower())
    if pattern in (*our_config.manager()["managerFilePatterns"], our_config.ALL_YAML):
        return bool(re.search(regex[1], name))
    return bool(_compiled(f"(?{regex[2]}:{regex[1]})").search(name))


def _glob(pattern: str, name: str) -> bool:
    # Each pair of braces and each `**` multiplies the ways in which a pattern can match.
    choices = math.prod(group.count(",") + 1 for group in pattern.split("{"))
    if "(" in pattern or len(pattern) > 1000 or choices > 100 or pattern.count("**") > 5:
        raise CannotTell
    if braces := re.fullmatch(r"(.*)\{([^{}]*)\}(.*)", pattern):
        return any(_glob(braces[1] + choice + braces[3], name) for choice in braces[2].split(","))
    return _parts_match(pattern.split("/"), name.split("/"))


def _parts_match(pattern: list[str], parts: list[str]) -> bool:
    if not pattern or not parts:
        return not pattern and not parts
    if pattern[0] == "**":
        rest = range(len(parts) + 1)
        return any(_parts_match(pattern[1:], parts[skipped:]) for skipped in rest)
    return fnmatchcase(parts[0], pattern[0]) and _parts_match(pattern[1:], parts[1:])


@cache
def _versions(patterns: tuple[str, ...], text: str, is_recursive: bool) -> list[tuple[int, str]]:
    """What the patterns may take for a version, each with its position in the text."""
    if is_recursive and len(patterns) > _MOST_RECURSIVE_PATTERNS:
        raise CannotTell
    found = []
    parts = {(0, text)}
    for pattern in patterns:
        matches = [(at, match) for at, part in parts for match in _compiled(pattern).finditer(part)]
        for at, match in matches:
            # A `currentValueTemplate` may use any group.
            for group, index in match.re.groupindex.items():
                if match[index] and group not in ("depName", "packageName", "registryUrl"):
                    found.append((at + match.start(index), match[index]))
        if is_recursive:
            parts = {(at + match.start(), match[0]) for at, match in matches}
    return found


def find_file(tree: Tree, root: Path, forge: str | None = None) -> Path | None:
    """In the order in which Renovate looks. It reads only the folder of the forge in use."""
    folders = [forge] if forge else _FORGES
    stems = ["renovate", *(f".{name}/renovate" for name in folders if name in _FORGES[:2])]
    names = [stem + ending for stem in stems for ending in _ENDINGS]
    names += [".renovaterc" + ending for ending in ("", *_ENDINGS)]
    names.append("package.json")
    last = (name for name in folders if name in _FORGES[2:])
    names += [f".{name}/renovate{ending}" for name in last for ending in _ENDINGS]
    for name in names:
        content = tree.read(root / name)
        if content is None:
            continue
        if name != "package.json" or re.search(rb'"renovate"\s*:\s*\{', content):
            return root / name
    return None


def read(tree: Tree, root: Path, file: Path) -> Config:
    """Raises ValueError if the file is not JSON5."""
    written = json5.load((tree.read(file) or b"").decode().strip() or "{}")
    if not isinstance(written, dict):
        raise ValueError("it is not an object")
    config = Config(file, layers=[], remote_presets=[])
    own = map_at(written, "renovate") if file.name == "package.json" else written
    config.layers.extend(_layers(tree, root, own, config, {file}))
    return config


def _layers(
    tree: Tree, root: Path, layer: JsonObject, config: Config, seen: set[Path]
) -> Iterator[JsonObject]:
    ignored = set(as_list(layer.get("ignorePresets")))
    for preset in as_list(layer.get("extends")):
        if preset in ignored:
            continue
        if preset in _IGNORING_PRESETS:
            if ":ignoreModulesAndTests" not in ignored:
                yield {"ignorePaths": [f"**/{folder}/**" for folder in _IGNORED_BY_PRESETS]}
        elif not _BUILT_IN_PRESET.fullmatch(preset):
            yield from _preset_layers(tree, root, preset, config, seen)
    yield layer


def _preset_layers(
    tree: Tree, root: Path, preset: str, config: Config, seen: set[Path]
) -> Iterator[JsonObject]:
    named = _PRESET_FILE.fullmatch(preset)
    name = named["file"] if named else ""
    file = join(root, name if name.endswith(_ENDINGS) else f"{name}.json")
    if file in seen:
        return
    content = tree.read(file) if named and file.is_relative_to(root) else None
    # In a fork the name differs. The file is then the best guess at the preset, but no proof.
    if not (named and content and _is_own_name(root, named["repository"])):
        config.remote_presets.append(preset)
    if content:
        seen.add(file)
        if len(seen) > _MOST_PRESET_FILES:
            raise ValueError(f"it extends more than {_MOST_PRESET_FILES} files")
        try:
            layer = map_at(json5.load(content.decode()))
        except ValueError as error:
            raise ValueError(f"in its preset `{name}`, {error}") from None
        yield from _layers(tree, root, layer, config, seen)


def _is_own_name(root: Path, repository: str) -> bool:
    address = remote_address(root).lower().rstrip("/").removesuffix(".git")
    return address.endswith((f"/{repository.lower()}", f":{repository.lower()}"))


@cache
def remote_address(root: Path) -> str:
    """The address of `origin`, or else of the first remote."""
    if git.find_root(root) is None:
        return ""
    listed = git.query(root, "config", "--get-regexp", r"^remote\..*\.url$", accept=(0, 1))
    remotes = dict(line.partition(" ")[::2] for line in listed.decode().splitlines())
    return text_at(remotes, "remote.origin.url") or next(iter(remotes.values()), "")
