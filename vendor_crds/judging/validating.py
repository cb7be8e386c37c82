"""`validate`: the API server's verdict on every object of every cluster."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from vendor_crds.apiserver.question import Ask
from vendor_crds.findings import (
    Failure,
    Finding,
    Report,
    count,
    manifests_with_errors,
    shown,
)
from vendor_crds.judging import built_in, certainty, encryption, flux_kinds, reporting, waiting
from vendor_crds.judging.applier import applier_of
from vendor_crds.judging.catalog import Catalog
from vendor_crds.judging.consent import Consent
from vendor_crds.judging.coverage import Coverage
from vendor_crds.judging.finishing import finished, in_cluster
from vendor_crds.judging.judges import Judges
from vendor_crds.judging.questions import question_about
from vendor_crds.kube.values import text_at
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.flux import health_checks, is_toolkit
from vendor_crds.model.resources import Resource
from vendor_crds.model.revision import Revision
from vendor_crds.validation.crd_validity import refusals
from vendor_crds.validation.judge import judge


def validate(
    revision: Revision, consent: Consent, judges: Judges, paths: Sequence[Path] = ()
) -> Report:
    """With `paths`, only the objects that are written or built there."""
    coverage = Coverage(revision)
    findings = [*revision.declarations.problems, *_about_skipped(revision, paths)]
    findings += (
        *reporting.tables_without_effect(revision),
        *reporting.clusters_not_found(revision),
    )
    for cluster in revision.clusters:
        catalog = Catalog(cluster, revision.declarations)
        kube_version = revision.settings.cluster(cluster.name).kube_version
        about_owners = (*reporting.about_builds(cluster), *_waits(cluster))
        own = [finding for finding in about_owners if _concerns(finding, paths)]
        for resource in cluster.resources:
            if paths and not resource.is_within(paths):
                continue
            own += (finding for _, finding in unserved_health_checks(resource, catalog))
            with certainty.judging(resource):
                if built_in.goes_to_the_server(resource) and not catalog.serving(resource):
                    own += _judge_built_in(resource, kube_version, judges.ask, coverage)
                    own += filter(None, [encryption.not_decrypted(resource)])
                elif is_toolkit(resource.group) and not catalog.serving(resource):
                    own += _judge_flux_object(resource, cluster, judges, coverage)
                elif not resource.is_crd:
                    own += _judge(resource, cluster, catalog, coverage)
                elif paths or resource.owner.kind != "Loose":  # A loose CRD may be a fixture.
                    own += _judge_crd(resource)
        findings += in_cluster(own, cluster.name)
    findings = finished(findings, consent)
    return Report(
        _verdict(coverage, findings),
        findings,
        details=coverage.as_lines(),
        data=coverage.as_data(),
        names_clusters=len(revision.clusters) > 1,
    )


def _about_skipped(revision: Revision, paths: Sequence[Path]) -> Iterator[Finding]:
    """A file that the user names is meant as a manifest."""
    for reason, finding, _ in revision.skipped:
        is_named = reason == "unreadable" and finding.file in paths and finding.line is not None
        yield finding._replace(level="error", rule="unreadable") if is_named else finding


def _concerns(finding: Finding, paths: Sequence[Path]) -> bool:
    """Any gap may hide a CRD, but a failed build elsewhere is no verdict on the named paths."""
    if not paths or finding.rule == "not-built":
        return True
    return finding.file is not None and any(map(finding.file.is_relative_to, paths))


def _judge(
    resource: Resource, cluster: Cluster, catalog: Catalog, coverage: Coverage
) -> Iterator[Finding]:
    copies = catalog.serving(resource)
    if not copies:
        coverage.skip("no-crd", resource)
        yield from misspelt_kind(resource, catalog)
        return
    if len(copies) > 1 and not cluster.has_root and not catalog.is_scoped(copies[0]):
        _require_one_file(copies)
    coverage.add(resource)
    for copy in copies:
        yield from _against(copy, resource, coverage)


def _against(copy: Resource, resource: Resource, coverage: Coverage) -> Iterator[Finding]:
    for violation in judge(copy.crd, resource.body):
        if violation.rule == "not-checked":
            coverage.skip("cel", resource)
            yield certainty.unchecked_rule(violation, resource)
        elif certainty.is_doubtful(violation, resource):
            yield certainty.doubt(violation, resource)
        else:
            yield certainty.finding_for(violation, resource, copy.crd)


def _judge_flux_object(
    resource: Resource, cluster: Cluster, judges: Judges, coverage: Coverage
) -> list[Finding]:
    try:
        lent = flux_kinds.lend(resource, cluster.flux_of(resource), judges.find_flux_crd)
    except Failure as failure:
        coverage.skip("no-crd", resource)
        return [built_in.not_asked(resource, failure)]
    coverage.add(resource)
    if lent.crd is None:
        return [lent.no_such_kind(resource)]
    return list(map(lent.weighed, _against(lent.crd, resource, coverage)))


def _waits(cluster: Cluster) -> Iterator[Finding]:
    """Only warnings, since a running cluster may have an owner that was made by hand."""
    missing = (
        waiting.about_missing(one, cluster) for one in waiting.missing(cluster) if one.is_for_owner
    )
    for finding in (*missing, *map(waiting.about_circle, waiting.circles(cluster))):
        yield finding._replace(level="warning")


def _judge_built_in(
    resource: Resource, kube_version: str, ask: Ask, coverage: Coverage
) -> list[Finding]:
    question = question_about(resource, None, version=kube_version)
    if question is None:
        return []
    try:
        answer = ask(question)
    except Failure as failure:
        coverage.skip("no-server", resource)
        return [built_in.not_asked(resource, failure)]
    coverage.add(resource)
    creation = built_in.Creation(resource, applier_of(resource), kube_version)
    # An impact is that of a change.
    return [finding._replace(impact=None) for finding in creation.findings(answer)]


def _judge_crd(copy: Resource) -> Iterator[Finding]:
    is_known = all(unknown.path[-1] == "description" for unknown in copy.unknown_paths)
    for problem in refusals(copy.crd) if is_known and not copy.is_unbuilt else ():
        cause = f"the API server will refuse this CRD: it {problem}"
        remedy = "Pin another version, or fix it with a patch."
        finding = Finding("error", "crd-invalid", cause, remedy, crd=copy.name)
        yield certainty.at_object(copy, finding)


def _require_one_file(copies: Sequence[Resource]) -> None:
    files = list(dict.fromkeys(copy.file for copy in copies if copy.file))
    if len(files) > 1:
        cause = f"{shown(files[0])} and {shown(files[1])} hold different copies of {copies[0].name}"
        remedy = (
            "Choose one with --crds PATH, or say what each serves with "
            "`# vendor-crds: manifests=PATHS`."
        )
        raise Failure("crd-ambiguous", cause, remedy)


def unserved_health_checks(resource: Resource, catalog: Catalog) -> Iterator[tuple[str, Finding]]:
    """Each with the version and kind that it names."""
    if resource.kind != "Kustomization":
        return
    for path, check in health_checks(resource.body):
        api_version, kind = text_at(check, "apiVersion"), text_at(check, "kind")
        group, _, version = api_version.rpartition("/")
        copies = catalog.by_kind.get((group, kind), ())
        if copies and not any(version in copy.crd.served for copy in copies):
            crd = copies[0].crd
            cause = f"`spec.{path[1]}` names {kind} in {api_version}, which is not served"
            remedy = f"Name one of the served versions: {', '.join(crd.served)}."
            finding = Finding("warning", "version-unserved", cause, remedy, crd=crd.name)
            at = (*path, "apiVersion")
            yield f"{api_version}/{kind}", certainty.at_object(resource, finding, *at)


def misspelt_kind(resource: Resource, catalog: Catalog) -> Iterator[Finding]:
    group, kind = catalog.nearest_kind(resource.group, resource.kind)
    if (group, kind) != resource.key[:2]:
        cause, remedy = "no CRD here has this kind", f"Did you mean {kind} in {group}?"
        finding = Finding("warning", "not-checked", cause, remedy)
        yield certainty.at_object(resource, finding, "kind")


def _verdict(coverage: Coverage, findings: Sequence[Finding]) -> str:
    refused = manifests_with_errors(findings)
    sentences = ["There is no object to check."]
    if coverage.checked:
        checked = f"Checked {count(coverage.checked, 'object')}"
        if coverage.checked_in_part:
            checked += f", {coverage.checked_in_part:,} of them only in part"
        outcome = f"{refused or 'none'} would be refused"
        if coverage.checked_in_part and not refused:
            outcome = "no fault found"
        sentences = [f"{checked}: {outcome}."]
    errors = [finding for finding in findings if finding.level == "error"]
    if invalid := {error.crd for error in errors if error.rule == "crd-invalid"}:
        sentences.append(f"{count(len(invalid), 'CRD')} would be refused.")
    if failed := sum(error.rule == "build-failed" for error in errors):
        sentences.append(f"{count(failed, 'build')} would fail.")
    if gaps := sum(finding.rule == "not-built" for finding in findings):
        sentences.append(f"{count(gaps, 'part')} could not be built.")
    return " ".join(sentences)
