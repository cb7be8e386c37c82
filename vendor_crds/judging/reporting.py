"""What `diff`, `validate`, `audit` and `build` say alike about builds, gaps and the settings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from vendor_crds.files.kustomizations import NAMES
from vendor_crds.findings import Finding, Level, shown, some
from vendor_crds.judging.certainty import at_object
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
    yield from (finding for _, finding in applied_from_several_starts(cluster))
    for resources in with_unset_variables(cluster).values():
        names = {name for resource in resources for name in resource.unset_variables}
        yield unset_variables(resources[0], names)._replace(level="warning")


def applied_from_several_starts(cluster: Cluster) -> Iterator[tuple[Resource, Finding]]:
    """Without a root, what nothing applies is one cluster. A CRD that comes twice belies that."""
    for crd in {crd.id: crd for crd in cluster.crds}.values() if cluster.has_root else ():
        starts = sorted(set(filter(None, map(_start_of, cluster.by_id[crd.id]))))
        if len(starts) > 1:
            cause = f"{some(starts, 3)} were taken for one cluster, though each applies this CRD"
            remedy = "If they are several, give each cluster's `path` in vendor-crds.toml."
            finding = Finding("warning", "clusters-merged", cause, remedy, crd=crd.name)
            yield crd, at_object(crd, finding)


def _start_of(resource: Resource) -> str:
    """The folder of the first Flux or Argo CD object above it, if nothing applies that."""
    *below, top = resource.owner.lineage()
    first = below[-1].definition if below and top.kind in ("Path", "Loose") else None
    file = first and (first.origin.via[0] if first.origin.via else first.file)
    return f"`{shown(file.parent)}`" if file else ""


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
