"""The warning for a pin that the repository's own Renovate config does not see."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from vendor_crds import versions
from vendor_crds.check import advice
from vendor_crds.files import git
from vendor_crds.files.trees import Tree, join
from vendor_crds.findings import Finding, shown
from vendor_crds.renovate import renovate_config
from vendor_crds.renovate.renovate_config import CannotTell, Config
from vendor_crds.settings import Settings
from vendor_crds.sources.project import Binding, Project

_RUN_INIT = "Run `vendor-crds init`, which adds what is missing."


def unseen_pins(tree: Tree, projects: Sequence[Project], settings: Settings) -> Iterator[Finding]:
    projects = [project for project in projects if project.bindings and not project.is_broken]
    roots = {project.file: git.find_root(project.file.parent) for project in projects}
    configs = {root: _config(tree, root) for root in set(roots.values()) if root}
    for project in projects:
        root = roots[project.file]
        uncommented = {
            finding.line: finding for finding in advice.unseen_by_renovate(project, settings)
        }
        if not root or not (config := configs[root]):
            yield from uncommented.values()
            continue
        for binding in project.bindings:
            try:
                problem = _problem(config, root, project, binding)
            except CannotTell:
                continue
            if problem and binding.source.line in uncommented:
                yield uncommented[binding.source.line]
            elif problem and not config.remote_presets:
                cause = f"Renovate will never bump this pin: in {shown(config.file)}, {problem[0]}"
                yield advice.warning(
                    project, settings, binding, "renovate-blind", cause, problem[1]
                )


def _config(tree: Tree, root: Path) -> Config | None:
    """None where it cannot be told: Renovate may be set up elsewhere, and reports a bad config."""
    file = renovate_config.find_file(tree, root)
    try:
        return renovate_config.read(tree, root, file) if file else None
    except ValueError:
        return None


def _problem(
    config: Config, root: Path, project: Project, binding: Binding
) -> tuple[str, str] | None:
    """Why the pin is not seen, and the way out."""
    source = binding.source
    number = versions.number_in(binding.pin.address.version or "")
    file = project.file
    if source.address.kind == "helmrelease":
        file = join(file.parent, source.address.location)
    if binding.pin.address.floating or number is None or not file.is_relative_to(root):
        return None
    name = file.relative_to(root).as_posix()
    if source.address.kind == "helmrelease":
        if config.setting("flux", "enabled") is False:
            return "the Flux manager is disabled", "Remove `enabled: false` from `flux` there."
        if config.leaves_out("flux") or not config.flux_reads(name):
            return f"the Flux manager does not read {name}", _RUN_INIT
    elif not config.reads_pin(name, "".join(project.layout.lines), source.line, number):
        return "no custom manager reads it", _RUN_INIT
    elif config.leaves_out("custom.regex"):
        return "`enabledManagers` lacks `custom.regex`", _RUN_INIT
    if not config.includes(name):
        return f"`includePaths` leaves out {name}", "Add that file or its folder to the list."
    if entry := config.ignoring(name):
        return f"`{entry}` is ignored", "Set `ignorePaths` there to a list without that entry."
    return None
