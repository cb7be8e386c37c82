"""What `diff`, `validate`, `audit` and `build` say alike about builds, gaps and the settings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from vendor_crds.files.kustomizations import NAMES
from vendor_crds.findings import Finding, Level, some
from vendor_crds.model import secrets
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.gaps import Gap
from vendor_crds.model.resources import Owner, Resource
from vendor_crds.model.revision import Revision
from vendor_crds.rules import Rule


def gap_finding(gap: Gap, level: Level, rule: Rule = "not-built") -> Finding:
    definition = gap.owner.definition
    via = (*(definition.origin.via if definition else ()), *gap.origin.via)
    finding = Finding(level, rule, gap.reason, gap.remedy, gap.origin.file, gap.origin.line_of())
    return finding._replace(subject=gap.owner.label, names=(gap.owner.name,), via=via)


def about_builds(cluster: Cluster) -> Iterator[Finding]:
    """For one revision: an error where Flux fails too, and a warning for any other gap."""
    for gap in cluster.gaps:
        # A kustomization that nothing is known to apply may be a fragment, but not so its files.
        is_in_manifest = gap.origin.file is not None and gap.origin.file.name not in NAMES
        is_listed = gap.owner.kind == "Path" and is_in_manifest
        if gap.kind == "failed" and (gap.owner.is_applied or is_listed):
            yield gap_finding(gap, "error", "build-failed")
        else:
            yield gap_finding(gap, "warning")
    for resources in with_unset_variables(cluster).values():
        names = {name for resource in resources for name in resource.unset_variables}
        yield unset_variables(resources[0], names)._replace(level="warning")


def with_unset_variables(cluster: Cluster) -> dict[Owner, list[Resource]]:
    grouped = defaultdict(list)
    for resource in cluster.resources:
        if resource.unset_variables and not resource.is_unbuilt:
            grouped[resource.owner].append(resource)
    return grouped


def unset_variables(resource: Resource, names: Iterable[str]) -> Finding:
    listed = some(f"`${{{name}}}`" for name in sorted(names))
    if secrets.is_secret(resource):
        listed = "a variable"  # Its name may be a piece of a password that holds `${`.
    cause = (
        f"nothing sets {listed} in {resource.label}. From kustomize-controller 1.9 that fails "
        "the build; before, it became empty"
    )
    remedy = (
        "Set it under `postBuild`, write `$${...}`, or annotate the object with "
        "`kustomize.toolkit.fluxcd.io/substitute: disabled`."
    )
    finding = Finding("error", "build-failed", cause, remedy, resource.file, resource.line_of())
    owner = resource.owner
    return finding._replace(subject=owner.label, names=(owner.name,), via=resource.origin.via)


def tables_without_effect(revision: Revision) -> Iterator[Finding]:
    """A mistyped `[clusters.NAME]` must not look as if it were in effect."""
    for name, table in revision.settings.clusters.items():
        if name not in revision.roots and table.path is None:
            cause = f"[clusters.{name}] has no effect, since there is no cluster of that name"
            remedy = "Give it a `path`, or use a name that `vendor-crds build --format json` lists."
            yield _about_table(name, cause, remedy, revision)


def clusters_not_found(revision: Revision) -> Iterator[Finding]:
    for name, table in revision.settings.clusters.items():
        if name not in revision.roots and table.path is not None:
            cause = (
                f"the cluster `{name}` was not built, since `{table.path}` is no folder with files"
            )
            yield _about_table(name, cause, "Correct its `path`, or remove the table.", revision)


def _about_table(name: str, cause: str, remedy: str, revision: Revision) -> Finding:
    return Finding(
        "warning", "settings-invalid", cause, remedy, revision.settings.file, names=(name,)
    )
