"""Say who owns each CRD, and which settings endanger it."""

from __future__ import annotations

from argparse import Namespace

from vendor_crds.files.transaction import write_files
from vendor_crds.files.trees import WorkTree
from vendor_crds.findings import Finding, Report, Table, count, shown, tally
from vendor_crds.inventory.crd_sets import no_crds
from vendor_crds.inventory.survey import Survey, repository_root
from vendor_crds.kube.values import JsonObject
from vendor_crds.ownership.auditing import audit
from vendor_crds.sources.scan import existing_paths

_CHART_STATES = {True: "installs them too", False: "has them off", None: "may, by default"}


def run(args: Namespace) -> Report:
    paths = existing_paths(args.paths)
    root = repository_root(paths[0])
    result = audit(Survey(WorkTree(), root), paths, fix=args.fix)
    details = [f"Added the protecting patch to {shown(file)}." for file in result.fixes]
    if result.fixes:
        write_files(root, result.fixes)
        result = audit(Survey(WorkTree(), root), paths)
    if not result.dependencies:
        nothing = no_crds(paths).finding
        return Report(
            "Nothing to audit.",
            [Finding("warning", nothing.rule, nothing.cause, "Run `vendor-crds sync` first.")],
        )
    several = len({it["file"] for it in result.dependencies}) > 1
    header = ["Dependency", "Version", "CRDs", "Manifests", "Chart", *["In"] * several]
    rows = [_row(it)[: len(header)] for it in result.dependencies]
    details.append(
        "A CRD that manifests use has to be there first. A chart could manage the others."
    )
    crds = count(sum(len(it["crds"]) for it in result.dependencies), "CRD")
    verdict = f"Audited {crds}: {tally(result.findings) or 'no warning'}."
    data = {"dependencies": result.dependencies}
    return Report(verdict, result.findings, Table(header, rows), details, data=data)


def _row(entry: JsonObject) -> list[str]:
    charts = (f"{it['chart']} {_CHART_STATES[it['installs_crds']]}" for it in entry["charts"])
    numbers = [str(len(entry["crds"])), str(entry["manifests"])]
    listed = ", ".join(dict.fromkeys(charts)) or "none"
    return [entry["dependency"], entry["version"] or "-", *numbers, listed, entry["file"]]
