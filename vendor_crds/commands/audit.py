"""Say who owns each CRD, and which settings endanger it."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from vendor_crds.audit import protection
from vendor_crds.audit.auditing import Audit, audit
from vendor_crds.commands import building
from vendor_crds.files.transaction import write_files
from vendor_crds.findings import Finding, Report, Table, count, shown, some, tally
from vendor_crds.judging.consent import Consent
from vendor_crds.kube.values import JsonObject
from vendor_crds.sources.paths import repository_root
from vendor_crds.sources.scan import existing_paths

_CHART_STATES = {True: "installs them too", False: "has them off", None: "may, by default"}


def run(args: Namespace) -> Report:
    paths = existing_paths(args.paths)
    root = repository_root(paths[0] if paths[0].is_dir() else paths[0].parent)
    grants = building.grants(args)
    with building.toolbox(args) as tools:
        revision = building.build_working_tree(root, tools, cluster=args.cluster)
        result = audit(revision, Consent(revision, grants), paths)
        fixes = _fixes(result) if args.fix else {}
        if fixes:
            write_files(root, fixes)
            revision = building.build_working_tree(root, tools, cluster=args.cluster)
            result = audit(revision, Consent(revision, grants), paths)
    details = [f"Added the protecting patch to {shown(file)}." for file in fixes]
    details += (
        f"The patch in {shown(file)} has no effect: a later patch, or an overlay, overwrites "
        "its annotations. Add them there."
        for file in (result.unprotected if args.fix else ())
    )
    if gaps := {gap.owner.id for cluster in revision.clusters for gap in cluster.gaps}:
        parts = count(len(gaps), "part")
        details.append(f"{parts} could not be built, and may hold more. `validate` says why.")
    report = (
        _report(result, details, verbose=args.verbose)
        if result.dependencies
        else _nothing(result, paths)._replace(details=details)
    )
    data = {**(report.data or {}), "gaps": len(gaps)}
    return report._replace(data=data, names_clusters=len(revision.clusters) > 1)


def _fixes(result: Audit) -> dict[Path, bytes]:
    fixes = {}
    for file, owners in result.unprotected.items():
        data = file.read_bytes()
        for_flux, for_argo = owners != {"Application"}, "Application" in owners
        patched = protection.with_patch(file, data, for_flux=for_flux, for_argo=for_argo)
        if patched != data:
            fixes[file] = patched
    return fixes


def _nothing(result: Audit, paths: list[Path]) -> Report:
    cause = building.no_crds(paths).finding.cause
    nothing = Finding(
        "warning", "no-crds", cause, "Run `vendor-crds sync` first if you have pinned sources."
    )
    return Report(
        "Nothing to audit.", result.findings or [nothing], data={"dependencies": [], "crds": []}
    )


def _report(result: Audit, details: list[str], *, verbose: bool) -> Report:
    header = ["Dependency", "Version", "CRDs", "Manifests", "Chart", "Owner"]
    table = Table(header, list(map(_row, result.dependencies)))
    if first := sorted({crd["name"] for crd in result.crds if crd["needed_first"]}):
        details.append(
            f"{count(len(first), 'CRD')} must be there first, for objects that do not wait for the "
            f"operator: {some(first, len(first) if verbose else 8)}. A chart can manage the others."
        )
    crds = count(len({crd["name"] for crd in result.crds}), "CRD")
    verdict = f"Audited {crds}: {tally(result.findings) or 'no warning'}."
    data = {"dependencies": result.dependencies, "crds": result.crds}
    return Report(verdict, result.findings, table, details, data)


def _row(entry: JsonObject) -> list[str]:
    charts = (f"{one['chart']} {_CHART_STATES[one['installs_crds']]}" for one in entry["charts"])
    return [
        entry["dependency"],
        entry["version"] or "-",
        str(len(entry["crds"])),
        str(entry["manifests"]),
        ", ".join(dict.fromkeys(charts)) or "-",
        ", ".join(entry["owners"]) or entry["file"],
    ]
