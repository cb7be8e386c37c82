"""Set a repository up: workflows, Renovate settings and the pre-commit hook."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from vendor_crds.files.transaction import write_files
from vendor_crds.files.trees import WorkTree
from vendor_crds.findings import Finding, Report, Table, count, shown
from vendor_crds.onboarding.origin import find_origin
from vendor_crds.onboarding.setup_files import Outcome, outcomes
from vendor_crds.sources.paths import repository_root

_NEXT_STEPS = (
    "Next: run `pre-commit install`, commit, and push.",
    "Then make the status `vendor-crds` required on the default branch, so that automerge waits.",
)


def run(args: Namespace) -> Report:
    root = repository_root(Path.cwd())
    results = list(outcomes(WorkTree(), root, find_origin(args.origin)))
    rows = [[shown(outcome.file), _verb(outcome)] for outcome in results]
    written = {outcome.file: outcome.content for outcome in results if outcome.content is not None}
    write_files(root, written)
    findings = [
        Finding(
            "warning",
            "manual-step",
            f"not changed: {outcome.why_not}",
            f"Add this by hand:\n```\n{outcome.by_hand.rstrip()}\n```",
            outcome.file,
        )
        for outcome in results
        if outcome.by_hand
    ]
    verdict = f"Wrote {count(len(written), 'file')}." if written else "Nothing to write."
    return Report(
        verdict, findings, Table(["File", "Result"], rows), _NEXT_STEPS if written else ()
    )


def _verb(outcome: Outcome) -> str:
    if outcome.content is None:
        return "left to you" if outcome.by_hand else "set up already"
    return "extended" if outcome.file.exists() else "created"
