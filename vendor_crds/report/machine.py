"""The forms that programs read: JSON, and GitHub's workflow commands."""

from __future__ import annotations

import json
from collections.abc import Iterator

from vendor_crds.findings import Finding, Report, shown, some
from vendor_crds.report import accepting
from vendor_crds.report.escaping import inert, printable, workflow_data, workflow_property
from vendor_crds.report.grouping import groups, tag

_ANNOTATION_CHARACTERS = 4000


def as_json(report: Report) -> str:
    findings = [
        {
            "level": finding.level,
            "rule": finding.rule,
            "impact": finding.impact,
            "crd": finding.crd,
            "file": finding.file and shown(finding.file),
            "line": finding.line,
            "message": "\n".join(
                filter(None, (finding.message, accepting.command_for([finding], report)))
            ),
            "clusters": list(finding.clusters),
        }
        for finding in dict.fromkeys(report.findings)
    ]
    consent = {"consent": report.consent, "advice": report.advice} if report.command else {}
    whole = {"summary": report.verdict, **consent, "findings": findings, **(report.data or {})}
    return json.dumps(whole, indent=2).replace("##[", "#\\u0023[") + "\n"


def as_workflow_commands(report: Report) -> str:
    consent = (f"::notice::{workflow_data(line)}" for line in accepting.consent_lines(report))
    lines = [*consent, *_annotations(report), inert(printable(report.verdict))]
    return "\n".join(lines) + "\n"


def _annotations(report: Report) -> Iterator[str]:
    # GitHub shows only the first ten of a level, so each problem comes once before any repeats.
    alike = groups(report.findings)
    for finding in (
        *(group[0] for group in alike),
        *(repeat for group in alike for repeat in group[1:]),
    ):
        yield _annotation(finding, report)


def _annotation(finding: Finding, report: Report) -> str:
    if report.names_clusters and finding.clusters:
        subject = f"{finding.subject} (in {some(finding.clusters)})".lstrip()
        finding = finding._replace(subject=subject)
    facts = {
        "file": finding.file and shown(finding.file),
        "line": finding.line,
        "title": tag(finding),
    }
    properties = ",".join(f"{k}={workflow_property(str(v))}" for k, v in facts.items() if v)
    message = printable(finding.message)[:_ANNOTATION_CHARACTERS]
    return f"::{finding.level} {properties}::{workflow_data(message)}"
