"""`init`: the workflows, the Renovate settings and the hook, merged only where that is safe."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from vendor_crds.files.trees import Tree
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import JsonObject, dig, list_at, text_at
from vendor_crds.onboarding.origin import Origin
from vendor_crds.sources import renovate
from vendor_crds.sources.layout import read_layout
from vendor_crds.sources.splice import Splice

WORKFLOWS = ("vendor-crds-update.yml", "vendor-crds-check.yml")
# In the order in which Renovate looks.
_RENOVATE_FILES = (
    "renovate.json",
    "renovate.jsonc",
    "renovate.json5",
    ".github/renovate.json",
    ".github/renovate.jsonc",
    ".github/renovate.json5",
    ".gitlab/renovate.json",
    ".gitlab/renovate.jsonc",
    ".gitlab/renovate.json5",
    ".renovaterc",
    ".renovaterc.json",
    ".renovaterc.jsonc",
    ".renovaterc.json5",
)


class Outcome(NamedTuple):
    """What `init` does about one file: write `content`, or ask the user to add `by_hand`.

    With neither, the file is as it should be.
    """

    file: Path
    content: bytes | None = None
    why_not: str = ""
    by_hand: str = ""


def workflow(name: str, action: str) -> str:
    template = resources.files(__package__).joinpath("templates", name).read_text("utf-8")
    return template.replace("uses: ./", f"uses: {action}")


def outcomes(tree: Tree, root: Path, origin: Origin) -> Iterator[Outcome]:
    for name in WORKFLOWS:
        file = root / ".github/workflows" / name
        wanted, present = workflow(name, "@".join(origin)), tree.read(file)
        if present is None:
            yield Outcome(file, wanted.encode())
        elif f"uses: {origin.repository}@".encode() in present:
            yield Outcome(file)
        else:
            yield Outcome(file, None, "it exists, and does not use this Action", wanted)
    yield _renovate(tree, root, origin)
    yield _hook(tree, root / ".pre-commit-config.yaml", origin)


def _renovate(tree: Tree, root: Path, origin: Origin) -> Outcome:
    file = next((root / name for name in _RENOVATE_FILES if tree.is_file(root / name)), None)
    if file is None and re.search(rb'"renovate"\s*:\s*\{', tree.read(root / "package.json") or b""):
        file = root / "package.json"
    if file is None:
        return Outcome(root / "renovate.json", render_json(renovate.config()).encode())
    present = tree.read(file) or b""
    preset = f"github>{origin.repository}"
    if renovate.manager()["description"].encode() in present or preset.encode() in present:
        return Outcome(file)
    config = None if file.name == "package.json" else _plain_json(present)
    if config is None:
        # The author is given as well, since a list in the repository replaces the preset's.
        addition = {
            "extends": [f"{preset}#{origin.ref}"],
            "gitIgnoredAuthors": renovate.preset()["gitIgnoredAuthors"],
        }
        why = "it is not plain JSON, and rewriting it would lose comments or formatting"
        return Outcome(file, None, why, render_json(addition))
    for key in ("gitIgnoredAuthors", "customManagers"):
        listed = config.setdefault(key, [])
        listed += [item for item in renovate.preset()[key] if item not in listed]
    enabled = config.get("enabledManagers")
    if enabled and "regex" not in enabled and "custom.regex" not in enabled:
        enabled.append("custom.regex")
    indent = re.search(rb'\n([ \t]+)"', present)
    text = render_json(config, indent[1].decode() if indent else "  ")
    return Outcome(file, (text.replace("\n", "\r\n") if b"\r\n" in present else text).encode())


def _plain_json(data: bytes) -> JsonObject | None:
    try:
        config = json.loads(data)
    except (ValueError, RecursionError):
        return None
    keys = ("gitIgnoredAuthors", "customManagers", "enabledManagers")
    # Renovate's migration of the older `regexManagers` would replace a list that we added.
    if not isinstance(config, dict) or "regexManagers" in config:
        return None
    return config if all(isinstance(config.get(key, []), list) for key in keys) else None


def render_json(value: JsonObject, indent: str = "  ") -> str:
    return json.dumps(value, indent=indent, ensure_ascii=False) + "\n"


def _hook(tree: Tree, file: Path, origin: Origin) -> Outcome:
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
