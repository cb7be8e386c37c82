"""`init`: the hook that runs `check` before a commit, for lefthook or else for pre-commit."""

from __future__ import annotations

import re
import tomllib
from pathlib import Path

from vendor_crds.files.trees import Tree
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import dig, list_at, map_at, text_at
from vendor_crds.onboarding.origin import Origin
from vendor_crds.onboarding.outcome import Outcome
from vendor_crds.renovate import json5
from vendor_crds.sources.layout import read_layout
from vendor_crds.sources.splice import Splice

_LEFTHOOK_FILES = [
    f"{stem}.{ending}"
    for ending in ("yml", "yaml", "json", "jsonc", "toml")
    for stem in ("lefthook", ".lefthook", ".config/lefthook")
]
_COMMAND = "vendor-crds check --staged"
_KEYS = ("pre-commit", "commands", "vendor-crds")


def outcome(tree: Tree, root: Path, origin: Origin) -> Outcome:
    for name in _LEFTHOOK_FILES:
        if (present := tree.read(root / name)) is not None:
            step = "Run `lefthook install`. Whoever commits needs `vendor-crds` on their PATH."
            return _lefthook(root / name, present)._replace(steps=(step,))
    hook = _pre_commit(tree, root / ".pre-commit-config.yaml", origin)
    return hook._replace(steps=("Run `pre-commit install`.",))


def _lefthook(file: Path, present: bytes) -> Outcome:
    if re.search(rb"^[^#\n]*vendor-crds check", present, re.MULTILINE):
        return Outcome(file)
    edit = {".toml": _in_toml, ".json": _in_json, ".jsonc": _in_json}.get(file.suffix, _in_yaml)
    try:
        return Outcome(file, edit(present.decode()).encode())
    except (ValueError, Failure):
        return Outcome(file, None, "its `pre-commit` hook cannot be extended safely", edit(""))


def _in_json(text: str) -> str:
    return json5.add(text or "{}\n", _KEYS, {"run": _COMMAND})


def _appended(text: str, lines: list[str]) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    return text + newline * bool(text) + "".join(line + newline for line in lines)


def _in_toml(text: str) -> str:
    edited = _appended(text, [f"[{'.'.join(_KEYS)}]", f'run = "{_COMMAND}"'])
    tomllib.loads(edited)
    return edited


def _in_yaml(text: str) -> str:
    before = map_at(yamlio.load_first(text.encode()))
    hook = map_at(before, "pre-commit")
    keys = [f"{key}:" for key in _KEYS] + [f"run: {_COMMAND}"]
    # A key's line, and the indent of the first thing below it.
    opening = r":[ \t]*(?:#[^\r\n]*)?(?P<newline>\r?\n)(?=(?:[ \t]*(?:#.*)?\r?\n)*(?P<indent> +))"
    pattern = f"^pre-commit{opening}"
    if "commands" in hook:
        pattern = rf"^pre-commit:(?:.*\n)+? +commands{opening}"
    if parent := re.search(pattern, text, re.MULTILINE):
        missing = keys[2:] if "commands" in hook else keys[1:]
        lines = (parent["indent"] + "  " * depth + key for depth, key in enumerate(missing))
        added = "".join(line + parent["newline"] for line in lines)
        edited = text[: parent.end()] + added + text[parent.end() :]
    else:
        edited = _appended(text, ["  " * depth + key for depth, key in enumerate(keys)])
    commands = {"vendor-crds": {"run": _COMMAND}, **map_at(hook, "commands")}
    wanted = {**before, "pre-commit": {**hook, "commands": commands}}
    if yamlio.load_first(edited.encode()) != wanted:
        raise ValueError("the edit would change something else")
    return edited


def _pre_commit(tree: Tree, file: Path, origin: Origin) -> Outcome:
    quoted_ref = yamlio.dump([origin.ref]).decode().removeprefix("- ").strip()
    lines = [
        f"- repo: https://github.com/{origin.repository}",
        f"  rev: {quoted_ref}",
        "  hooks:",
        "    - id: vendor-crds-check",
    ]
    present = tree.read(file)
    if present is None:
        return Outcome(file, "".join(["repos:\n", *(f"  {line}\n" for line in lines)]).encode())
    try:
        before = list_at(yamlio.load_first(present), "repos")
        hooks = (text_at(hook, "id") for repo in before for hook in list_at(repo, "hooks"))
        if any(hook.startswith("vendor-crds") for hook in hooks):
            return Outcome(file)
        merged = _with_repo(file, present, lines)
        added = yamlio.load_first("\n".join(lines).encode())
        if dig(yamlio.load_first(merged), "repos") == before + added:
            return Outcome(file, merged)
    except Failure:
        pass
    return Outcome(file, None, "its `repos` list cannot be extended safely", "\n".join(lines))


def _with_repo(file: Path, present: bytes, lines: list[str]) -> bytes:
    layout = read_layout(file, present)
    splice = Splice(layout)
    splice.append_to_list("repos", lines)
    return splice.result()
