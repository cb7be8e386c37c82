"""Warnings about sources that are in sync, but will not stay fresh."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from vendor_crds import versions
from vendor_crds.files.kustomizations import is_remote
from vendor_crds.findings import Finding
from vendor_crds.renovate import our_config
from vendor_crds.rules import Rule
from vendor_crds.settings import SETTINGS_NAME, Settings
from vendor_crds.sources.project import Binding, Project


def _weighed(
    finding: Finding, project: Project, settings: Settings, crds: Collection[str] = ()
) -> Finding:
    """A notice instead of the warning, if the kustomization or the settings accept it."""
    finding = settings.options.weigh(finding, crds, where=SETTINGS_NAME)
    return project.options.weigh(finding, crds)


def warning(
    project: Project, settings: Settings, binding: Binding, rule: Rule, cause: str, remedy: str
) -> Finding:
    line, label = binding.source.line, binding.pin.label
    finding = Finding("warning", rule, cause, remedy, project.file, line, subject=label)
    return _weighed(finding, project, settings, binding.record.crds if binding.record else ())


def floating_refs(project: Project, settings: Settings) -> Iterator[Finding]:
    for binding in project.bindings:
        if binding.pin.address.floating:
            cause = "the address is floating: it pins no release, so it stays as locked"
            remedy = "Pin a tag, or move it with `vendor-crds sync --refresh`."
            yield warning(project, settings, binding, "floating-ref", cause, remedy)


def remote_entries(project: Project, settings: Settings) -> Iterator[Finding]:
    if not project.bindings:
        return
    sections = project.layout.sections
    lists = [sections[key] for key in ("resources", "bases") if key in sections]
    for entry in (entry for section in lists for entry in section.entries):
        if is_remote(entry.value):
            cause = "Flux downloads this entry at every reconcile, unverified"
            remedy = "Vendor it with `vendor-crds adopt`."
            finding = Finding("warning", "remote-entry", cause, remedy, project.file, entry.line)
            yield _weighed(finding, project, settings)


def unseen_by_renovate(project: Project, settings: Settings) -> Iterator[Finding]:
    for binding in project.bindings:
        source, address = binding.source, binding.source.address
        number = versions.number_in(address.version or "")
        if address.floating or number is None:
            continue
        comment_and_address = "".join(project.layout.lines[max(source.line - 2, 0) : source.line])
        seen = our_config.version_seen(comment_and_address)
        if seen and versions.number_in(seen) == number:
            continue
        comment = our_config.comment_for(address) or "# renovate: datasource=... depName=..."
        remedy = f"Put this directly above the address: {comment}"
        if seen:
            remedy = f"They read `{seen}` as its version; write a custom manager for this address."
        cause = "the Renovate patterns do not see this pin, so it will never be bumped"
        yield warning(project, settings, binding, "renovate-blind", cause, remedy)
