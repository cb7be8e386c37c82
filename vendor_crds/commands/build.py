"""Print the objects that a cluster receives."""

from __future__ import annotations

from argparse import Namespace

from vendor_crds.commands import building
from vendor_crds.findings import Failure, Report, count, shown, tally
from vendor_crds.judging import reporting
from vendor_crds.judging.consent import Consent
from vendor_crds.judging.finishing import finished, in_cluster
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import JsonObject, text_at
from vendor_crds.model import secrets, unknowns
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.resources import Resource


def run(args: Namespace) -> Report:
    grants = building.grants(args)
    with building.toolbox(args) as tools:
        revision = building.build_working_tree(building.root_of(), tools, cluster=args.cluster)
    clusters = revision.clusters
    if len(clusters) > 1 and args.format != "json":
        names = ", ".join(cluster.name for cluster in clusters)
        raise Failure("usage", f"there are several clusters: {names}", "Pick one with --cluster.")
    findings = [skipped.finding for skipped in revision.skipped]
    for cluster in clusters:
        findings += in_cluster(reporting.about_builds(cluster), cluster.name)
    findings = finished(findings, Consent(revision, grants))
    built = count(sum(len(cluster.resources) for cluster in clusters), "object")
    report = Report(f"Built {built}: {tally(findings) or 'no gap'}.", findings)
    if args.format == "json":
        return report._replace(data={"clusters": list(map(_described, clusters))})
    return report._replace(output="".join(map(_as_yaml, clusters[0].resources)))


def _as_yaml(resource: Resource) -> str:
    body = secrets.printable_body(resource, resource.secrets)
    return f"---\n{unknowns.readable(yamlio.dump(body).decode())}"


def _described(cluster: Cluster) -> JsonObject:
    return {
        "name": cluster.name,
        "path": cluster.path,
        "objects": list(map(_described_object, cluster.resources)),
    }


def _described_object(resource: Resource) -> JsonObject:
    def printable(text: str) -> str:
        return unknowns.readable(secrets.hidden_in_text(text, resource.secrets))

    return {
        "apiVersion": printable(text_at(resource.body, "apiVersion")),
        "kind": printable(resource.kind),
        "namespace": printable(resource.namespace) or None,
        "name": printable(resource.name),
        "owner": printable(resource.owner.label),
        "file": resource.file and shown(resource.file),
        "line": resource.line_of(),
    }
