"""What `diff`, `validate`, `audit` and `build` say alike: gaps, and what the user has accepted."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from vendor_crds.files.kustomizations import NAMES
from vendor_crds.findings import Finding, Level, across_clusters, some
from vendor_crds.kube.objects import Origin
from vendor_crds.model import secrets, unknowns
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.gaps import Gap
from vendor_crds.model.resources import Owner, Resource
from vendor_crds.model.revision import Revision
from vendor_crds.rules import Rule
from vendor_crds.settings import SETTINGS_NAME


class Decisions:
    """The `accept` and `allow-removal` that hold for one cluster."""

    def __init__(self, revision: Revision, cluster: str) -> None:
        self._declarations = revision.declarations
        self._settings = revision.settings.options_for(cluster)

    def accepts(self, rule: Rule, name: str, origin: Origin) -> bool:
        own = self._declarations.options_of(origin)
        return own.accepts(rule, name) or self._settings.accepts(rule, name)

    def weigh(self, finding: Finding, origin: Origin, names: Sequence[str] = ()) -> Finding:
        """`origin` is that of the CRD or the gap, whose kustomizations may accept the finding."""
        weighed = self._declarations.options_of(origin).weigh(finding, names)
        if weighed is finding:
            weighed = self._settings.weigh(finding, names, SETTINGS_NAME)
        return finding if weighed is finding else weighed._replace(is_undecided=False)

    def weigh_gap(self, finding: Finding, gap: Gap) -> Finding:
        definition = gap.owner.definition
        via = (*(definition.origin.via if definition else ()), *gap.origin.via)
        return self.weigh(finding, Origin(via=via), [gap.owner.name])


def gap_finding(gap: Gap, level: Level, rule: Rule = "not-built", consequence: str = "") -> Finding:
    definition = gap.owner.definition
    hidden = definition.secrets if definition else ()
    cause = f"{consequence}: {gap.reason}" if consequence else gap.reason
    cause, subject = (secrets.hidden_in_text(text, hidden) for text in (cause, gap.owner.label))
    place = (gap.origin.file, gap.origin.line_of())
    return Finding(level, rule, cause, gap.remedy, *place, subject=subject)


def about_builds(cluster: Cluster, decisions: Decisions) -> Iterator[Finding]:
    """For one revision: an error where Flux fails too, and a warning for any other gap."""
    for gap in cluster.gaps:
        # A kustomization that nothing is known to apply may be a fragment, but not so its files.
        is_in_manifest = gap.origin.file is not None and gap.origin.file.name not in NAMES
        is_listed = gap.owner.kind == "Path" and is_in_manifest
        if gap.kind == "failed" and (gap.owner.is_applied or is_listed):
            yield decisions.weigh_gap(gap_finding(gap, "error", "build-failed"), gap)
        else:
            yield decisions.weigh_gap(gap_finding(gap, "warning"), gap)
    for owner, resources in with_unset_variables(cluster).items():
        names = {name for resource in resources for name in resource.unset_variables}
        finding = unset_variables(resources[0], names)._replace(level="warning")
        yield decisions.weigh(finding, resources[0].origin, [owner.name])


def with_unset_variables(cluster: Cluster) -> dict[Owner, list[Resource]]:
    grouped = defaultdict(list)
    for resource in cluster.resources:
        if resource.unset_variables and not resource.is_as_written:
            grouped[resource.owner].append(resource)
    return grouped


def unset_variables(resource: Resource, names: Iterable[str]) -> Finding:
    listed = some(f"`${{{name}}}`" for name in sorted(names))
    cause = (
        f"nothing sets {listed} in {resource.label}. From kustomize-controller 1.9 that fails "
        "the build; before, it became empty"
    )
    remedy = (
        "Set it under `postBuild`, write `$${...}`, or annotate the object with "
        "`kustomize.toolkit.fluxcd.io/substitute: disabled`."
    )
    place = (resource.file, resource.line_of())
    return Finding("error", "build-failed", cause, remedy, *place, subject=resource.owner.label)


def in_cluster(findings: Iterable[Finding], cluster: Cluster) -> list[Finding]:
    names = (cluster.name,) if cluster.has_root else ()
    return [finding._replace(clusters=names) for finding in findings]


def unmatched_tables(revision: Revision, but: Collection[str] = ()) -> Iterator[Finding]:
    """A mistyped `[clusters.NAME]` must not look as if it were in effect."""
    settings = revision.settings
    for name in (name for name in revision.unmatched_tables if name not in but):
        path = settings.cluster(name).path
        if path is None:
            cause = f"[clusters.{name}] has no effect, since there is no cluster of that name"
            remedy = "Give it a `path`, or use a name that `vendor-crds build --format json` lists."
        else:
            cause = f"the cluster `{name}` was not built, since `{path}` is no folder with files"
            remedy = "Correct its `path`, or remove the table."
        finding = Finding("warning", "settings-invalid", cause, remedy, settings.file)
        yield finding._replace(is_undecided=path is not None)


def finished(findings: Iterable[Finding]) -> list[Finding]:
    """Merged across clusters, and with each unknown value spelled as its variable."""
    return across_clusters(
        finding._replace(
            cause=unknowns.readable(finding.cause), subject=unknowns.readable(finding.subject)
        )
        for finding in findings
    )
