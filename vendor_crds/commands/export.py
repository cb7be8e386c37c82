"""Write the vendored CRDs as a CRD-only Helm chart."""

from __future__ import annotations

import re
from argparse import Namespace
from pathlib import Path

from vendor_crds.delivery import chart_folder, payload
from vendor_crds.delivery.chart import chart_files
from vendor_crds.files.transaction import write_files
from vendor_crds.findings import Failure, Report, count, shown
from vendor_crds.sources.scan import existing_paths


def run(args: Namespace) -> Report:
    folder = Path(args.folder).resolve()
    name = args.name or re.sub("[^a-z0-9]+", "-", folder.name.lower()).strip("-") or "crds"
    if not re.fullmatch("[a-z0-9]([-a-z0-9]*[a-z0-9])?", name):
        raise Failure(
            "usage", f"`{name}` is no chart name", "Use lower-case letters, digits and dashes."
        )
    version = args.chart_version or "0.1.0"
    if not re.fullmatch(r"\d+\.\d+\.\d+([-+][\w.+-]+)?", version, re.ASCII):
        raise Failure("usage", f"`{version}` is no chart version", "Write it like 1.2.3.")
    crds, findings = payload.collect(existing_paths(args.paths))
    given = {"name": args.name, "version": args.chart_version}
    overrides = {key: value for key, value in given.items() if value}
    changes = chart_folder.changes(folder, chart_files(crds, name, version), overrides)
    write_files(folder, changes)
    verb = "Exported" if changes else "Up to date:"
    hint = "Helm never upgrades CRDs; `--set crds.upgradeJob.enabled=true` adds a Job that does."
    verdict = f"{verb} {count(len(crds), 'CRD')} in {shown(folder)}."
    return Report(verdict, findings, details=[hint], data={"changed": bool(changes)})
