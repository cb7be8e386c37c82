"""`init`: what the repository's Renovate config lacks, added in place."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from vendor_crds import github
from vendor_crds.files.trees import Tree, WorkTree
from vendor_crds.kube.values import JsonObject
from vendor_crds.onboarding.flux_manager import FluxManager
from vendor_crds.onboarding.origin import Origin
from vendor_crds.onboarding.outcome import Outcome
from vendor_crds.renovate import json5, our_config, renovate_config
from vendor_crds.renovate.renovate_config import CannotTell, Config, as_list
from vendor_crds.sources.project import Project
from vendor_crds.versions import number_in

# Pins of version 1.2.3 as `add` writes them, to learn whether later ones would be read twice.
_SAMPLE_PINS = (
    "# renovate: datasource=github-releases depName=o/r\n"
    "# https://github.com/o/r/releases/download/v1.2.3/crds.yaml\n",
    "# renovate: datasource=github-tags depName=o/r\n"
    "# https://raw.githubusercontent.com/o/r/v1.2.3/crds.yaml\n",
    "# renovate: datasource=docker depName=ghcr.io/o/r\n# oci://ghcr.io/o/r:1.2.3\n",
)

Addition = tuple[tuple[str, ...], list[Any]]


def render_json(value: JsonObject) -> str:
    return json.dumps(value, indent=2) + "\n"


def outcome(
    tree: Tree, root: Path, forge: str, origin: Origin, projects: Sequence[Project]
) -> Outcome:
    file = renovate_config.find_file(tree, root, forge) or renovate_config.find_file(tree, root)
    if file is None:
        return _new_config(tree, root)
    try:
        config = renovate_config.read(tree, root, file)
        flux = FluxManager(tree, root, config)
        additions = list(_additions(root, config, origin, projects, flux))
        steps = (*flux.news(), *_steps(config, additions, flux.files))
        text = (tree.read(file) or b"").decode()
        text = text if text.strip() else "{}\n"
        within = ("renovate",) if file.name == "package.json" else ()
        for path, items in additions:
            text = json5.add(text, (*within, *path), items)
    except (ValueError, CannotTell) as error:
        why = str(error) or "one of its patterns is neither RE2 nor a plain glob"
        settings = our_config.config()
        del settings["$schema"], settings["extends"]
        return Outcome(file, None, why, render_json(settings))
    return Outcome(file, text.encode() if additions else None, steps=steps)


def _new_config(tree: Tree, root: Path) -> Outcome:
    file, settings = root / "renovate.json", our_config.config()
    without_flux = WorkTree({file: render_json(settings | {"flux": {}}).encode()})
    config = renovate_config.read(without_flux, root, file)
    flux = FluxManager(tree, root, config)
    settings["packageRules"] += flux.rules()
    steps = ("Let Renovate run on this repository.", *flux.news(), *_steps(config, [], flux.files))
    return Outcome(file, render_json(settings).encode(), steps=steps)


def _steps(config: Config, additions: list[Addition], flux_files: list[str]) -> Iterator[str]:
    added = [item for _, items in additions for item in _objects(items)]
    ours = our_config.manager()["matchStrings"]
    if all(manager.get("matchStrings") != ours for manager in config.managers() + added):
        yield (
            "Your own Renovate managers read some address comments, so ours covers only the rest. "
            "Run `vendor-crds init` again after adding a source."
        )
    if ignored := next(filter(config.ignoring, flux_files), None):
        yield (
            f"Renovate ignores `{ignored}`. To have it bumped, set `ignorePaths` in Renovate's "
            f"config to a list without `{config.ignoring(ignored)}`."
        )
    if left_out := [name for name in flux_files if not config.includes(name)]:
        yield f"Renovate's `includePaths` leaves out `{left_out[0]}`. To have it bumped, add it."
    if config.remote_presets and any("matchStrings" in item for item in added):
        yield (
            f"Presets in other repositories were not read, such as `{config.remote_presets[0]}`. "
            "If Renovate's dashboard lists a pin twice, remove the manager that was added."
        )
    if config.remote_presets and any(path == ("gitIgnoredAuthors",) for path, _ in additions):
        yield "If a preset sets `gitIgnoredAuthors`, repeat its authors in your config's list."
    if config.setting("flux", "enabled") is False:
        yield "Remove `enabled: false` from Renovate's `flux`, or no HelmRelease is bumped."
    presets = [preset for layer in config.layers for preset in as_list(layer.get("extends"))]
    skips_checks = any(rule.get("ignoreTests") for rule in _objects(config.merged("packageRules")))
    if skips_checks or config.setting("ignoreTests") or ":skipStatusChecks" in presets:
        yield (
            "Remove `ignoreTests: true` and `:skipStatusChecks` from Renovate's config wherever "
            "they cover charts or CRDs. With them, automerge does not wait for the verdict."
        )
    prefix = config.setting("branchPrefix")
    if isinstance(prefix, str) and not prefix.startswith("renovate/"):
        yield f"Make sure that `branches` in the update workflow covers your prefix, `{prefix}**`."


def _objects(items: list[Any]) -> list[JsonObject]:
    return [item for item in items if isinstance(item, dict)]


def _additions(
    root: Path, config: Config, origin: Origin, projects: Sequence[Project], flux: FluxManager
) -> Iterator[Addition]:
    own = config.layers[-1]
    our_preset = f"github>{origin.repository}"
    if any(preset.partition("#")[0] == our_preset for preset in config.remote_presets):
        config.layers.insert(0, our_config.preset())
    authors = as_list(config.setting("gitIgnoredAuthors"))
    if github.BOT_EMAIL not in authors:
        yield _extended(config, "gitIgnoredAuthors", [github.BOT_EMAIL])
    if left_out := [name for name in ("custom.regex", "flux") if config.leaves_out(name)]:
        yield _extended(config, "enabledManagers", left_out)
    if flux.new_patterns:
        # Renovate adds the older `fileMatch` to this list.
        yield ("flux", "managerFilePatterns"), flux.new_patterns
    if manager := _manager(root, config, projects):
        # Of the older `regexManagers` and `customManagers`, Renovate's migration keeps only one.
        is_older = "regexManagers" in own and "customManagers" not in own
        yield ("regexManagers" if is_older else "customManagers",), [manager]
    rule = our_config.digest_rule()
    rules = _objects(config.merged("packageRules"))
    is_missing = all(present.get("description") != rule["description"] for present in rules)
    if new_rules := [*[rule] * is_missing, *flux.rules()]:
        yield ("packageRules",), new_rules


def _extended(config: Config, key: str, items: list[str]) -> Addition:
    """What to add so that the list at `key` has these items too.

    The config's own list replaces a preset's, so a new list has to repeat the preset's items.
    """
    inherited = [] if key in config.layers[-1] else as_list(config.setting(key))
    return (key,), inherited + items


def _manager(root: Path, config: Config, projects: Sequence[Project]) -> JsonObject | None:
    """Our manager. Beside one that reads pins already, it is narrowed to the pins left over."""
    names = [project.file.relative_to(root).as_posix() for project in projects]
    overlaps = any(
        config.reads_pin(name, sample, 2, "1.2.3")
        for name in ("kustomization.yaml", *names)
        for sample in _SAMPLE_PINS
    )
    unread = []
    for name, project in zip(names, projects, strict=True):
        lines = project.layout.lines
        for binding in project.bindings:
            line, number = binding.source.line, number_in(binding.source.address.version or "")
            if number is None:
                continue
            pair = "".join(lines[max(line - 2, 0) : line])
            if config.reads_pin(name, "".join(lines), line, number):
                overlaps = True
            elif number_in(our_config.version_seen(pair) or "") == number:
                unread.append(our_config.address_pattern(pair, number))
    if not overlaps:
        return our_config.manager()
    return our_config.manager_for(sorted(set(unread))) if unread else None
