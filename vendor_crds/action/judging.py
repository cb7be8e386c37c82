"""The commands that the Action runs, and the one report that they add up to."""

from __future__ import annotations

import os
from contextlib import nullcontext
from typing import NamedTuple

from vendor_crds import arguments
from vendor_crds.action import checkout
from vendor_crds.action.base import Base, Missing, Replaced
from vendor_crds.action.context import Context
from vendor_crds.artifacts.git_change import open_change
from vendor_crds.cli import guarded, run_command
from vendor_crds.files import git
from vendor_crds.findings import Finding, Report, tally

_PUSH_REMEDY = (
    "Nothing was pushed. If the branch has moved or is gone, this run is out of date."
    " Otherwise give the job `contents: write`, let it push to this branch, and run it again."
)


class Judgement(NamedTuple):
    report: Report
    # False if the event brought no change, and `sync` made none.
    has_change: bool = True
    was_pushed: bool = False


def judge(context: Context, base: Base) -> Judgement:
    """Runs `sync` if the mode asks for it, then `check` and `diff`."""
    # As `./PATH`, an input cannot be taken for a flag.
    paths = [os.path.join(".", path) for path in context.paths]
    push = ["--push"] if context.pushes else []
    synced = _command("sync", *_removal(context), *push, *paths) if context.syncs else Report("")
    data = dict(synced.data or {})
    if synced.exit_status:
        verdict = f"The CRDs could not be vendored: {tally(synced.findings)}."
        findings = [_with_workflow_remedy(finding) for finding in synced.findings]
        return Judgement(Report(verdict, findings, data=data | {"commit": None}))
    checked = _command("check", *paths)
    comparison = _compare(context, base)
    compared = comparison or Report("Nothing to compare: this run brings no change.")
    if not checked.exit_status:
        data["verdict"] = (compared.data or {}).get("verdict")
    # The comparison says more about a removal than the sync did. It also needs no source, so
    # having none is worth a warning only where `paths` promised some.
    dropped = ("crd-removed",) if paths else ("crd-removed", "no-sources")
    own = [
        finding for finding in (*synced.findings, *checked.findings) if finding.rule not in dropped
    ]
    verdict = checked.verdict if checked.exit_status else compared.verdict
    findings = list(dict.fromkeys([*own, *compared.findings]))
    report = compared._replace(verdict=verdict, findings=findings, data=data)
    return Judgement(report, has_change=comparison is not None, was_pushed=context.pushes)


def fill_cache() -> Report:
    """`validate` builds all that a later `diff` needs of its base, and installs the programs."""
    failures = [finding for finding in _command("validate").findings if finding.fatal]
    return Report("The cache was not filled." if failures else "Filled the cache.", failures)


def _compare(context: Context, base: Base) -> Report | None:
    """None if there is no change."""
    if isinstance(base, Missing):
        return _not_judged(base.why, context.strict)
    with checkout.replacing(base.revision) if isinstance(base, Replaced) else nullcontext():
        if _adds_nothing_to(base.revision):
            return None
        strict = "--strict" if context.strict else "--no-strict"
        return _command("diff", f"--base={base.revision}", *_removal(context), strict)


def _adds_nothing_to(base: str) -> bool:
    """Whether the checkout has neither a commit nor an edit that the base lacks."""
    root = checkout.root()
    if not git.is_ancestor(root, "HEAD", of=base):
        return False
    with open_change(root, base) as change:
        return not change.changed


def _not_judged(why: str, is_strict: bool) -> Report:
    cause = f"there is nothing to compare with: {why}"
    remedy = "Run `vendor-crds validate` and `vendor-crds audit` to judge the files as they are."
    finding = Finding("warning", "not-checked", cause, remedy, is_undecided=True)
    verdict = "This push was not judged."
    return Report(verdict, [finding], data={"verdict": "unknown"}, is_strict=is_strict)


def _command(name: str, *argv: str) -> Report:
    args = arguments.parse([name, *argv])
    return guarded(lambda: run_command(args))


def _removal(context: Context) -> list[str]:
    return ["--allow-removal"] if context.allow_removal else []


def _with_workflow_remedy(finding: Finding) -> Finding:
    """`sync` advises git commands, which nobody can type on a runner."""
    return finding._replace(remedy=_PUSH_REMEDY) if finding.rule == "git-failed" else finding
