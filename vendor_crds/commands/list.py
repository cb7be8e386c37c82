"""Show each source with its dependency, version, state and CRDs."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter

from vendor_crds.check.drift import Drift
from vendor_crds.files.trees import WorkTree
from vendor_crds.findings import Report, Table, count, shown, some, tally
from vendor_crds.kube.values import JsonObject
from vendor_crds.sources.project import Project
from vendor_crds.sources.scan import existing_paths
from vendor_crds.sync.checking import check


def run(args: Namespace) -> Report:
    checked = check(WorkTree(), existing_paths(args.paths))
    sources = [_describe(project, drift) for project, drift in checked.sources]
    rows = [
        [
            f"{source['file']}:{source['line']}",
            source["dependency"],
            source["version"] or "-",
            source["state"],
            some(source["crds"], len(source["crds"]) if args.verbose else 1),
        ]
        for source in sources
    ]
    states = Counter(source["state"] for source in sources)
    tallied = ", ".join(f"{number} {state}" for state, number in states.items())
    # Drift is in the table, and is `check`'s to fail on.
    problems = [finding for finding in checked.findings if finding.fatal]
    verdict = f"{count(len(sources), 'source')}: {tallied}." if sources else "No sources."
    if problems:
        verdict = f"{tally(problems)}, so sources may be missing from the list."
    return Report(
        verdict,
        problems or [finding for finding in checked.findings if finding.rule == "no-sources"],
        Table(["Source", "Dependency", "Version", "State", "CRDs"], rows),
        data={"sources": sources},
    )


def _describe(project: Project, drift: Drift) -> JsonObject:
    binding, record = drift.binding, drift.binding.record
    return {
        "file": shown(project.file),
        "line": binding.source.line,
        "address": binding.source.address.text,
        "dependency": binding.pin.address.dependency,
        "version": binding.pin.address.version,
        "state": drift.state,
        "files": [shown(path) for path in sorted(record.files if record else binding.entries)],
        "crds": sorted(record.crds) if record else [],
    }
