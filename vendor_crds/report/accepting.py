"""The lines that say how to accept a finding, and which consent a change brings."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator

from vendor_crds.findings import Finding, Report

# With more, a line is too long to read, and the reader should write a glob.
_MOST_NAMED = 5


def command_for(findings: Iterable[Finding], report: Report) -> str:
    """Empty if there is nothing to accept."""
    values = _values(findings) if report.command else []
    flags = shlex.join(word for value in values[:_MOST_NAMED] for word in ("--accept", value))
    rest = f", and so on for {len(values) - _MOST_NAMED} more" * (len(values) > _MOST_NAMED)
    return f"To accept it: `{report.command} {flags}`{rest}" if values else ""


def trailer_lines(report: Report) -> Iterator[str]:
    if values := _values(report.findings) if report.reads_trailers else []:
        value = values[0] if len(values) == 1 else "RULE:GLOB"
        trailer = shlex.quote(f"Vendor-Crds-Accept: {value}")
        command = f"git commit --allow-empty -m 'Accept a finding' --trailer {trailer}"
        yield f"To let one pull request through, add a commit to it: `{command}`"


def consent_lines(report: Report) -> list[str]:
    return [f"This change brings its own consent: {consent}." for consent in report.consent]


def _values(findings: Iterable[Finding]) -> list[str]:
    return list(dict.fromkeys(value for finding in findings for value in finding.accept))
