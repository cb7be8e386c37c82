"""Sync, push, check, compare with the base, and tell the forge."""

from __future__ import annotations

import os
from contextlib import suppress

from vendor_crds import arguments
from vendor_crds.action import checkout
from vendor_crds.action.api import MARKER, Api
from vendor_crds.action.context import Context, read_context
from vendor_crds.cli import guarded, run_command
from vendor_crds.findings import Failure, Finding, Report, collecting, tally
from vendor_crds.kube.values import Json
from vendor_crds.report import machine, markdown, text

_SUMMARY_BYTES = 1024 * 1024
_COMMENT_BYTES = 65_000 - len(MARKER)


def main() -> int:
    report = guarded(_run)
    print(text.render(report, text.Style()), end="")
    print(machine.as_workflow_commands(report), end="")
    _append("GITHUB_STEP_SUMMARY", markdown.render(report, _SUMMARY_BYTES))
    data = report.data or {}
    changed = str(bool(data.get("changed"))).lower()
    # A run that could not get as far as a comparison has given no all-clear.
    verdict = data.get("verdict") or ("unsafe" if report.exit_status == 1 else "unknown")
    outputs = {"changed": changed, "commit": data.get("commit") or "", "verdict": verdict}
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))
    return report.exit_status


def _append(variable: str, content: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "a", encoding="utf-8") as file:
            file.write(content)


def _command(name: str, *argv: str) -> Report:
    args = arguments.parse([name, *argv])
    return guarded(lambda: run_command(args))


def _run() -> Report:
    context = read_context()
    # Taken out of the environment, which git, kustomize and helm inherit.
    workflow_token = os.environ.pop("VENDOR_CRDS_WORKFLOW_TOKEN", "")
    api, problems = Api(context.repository, workflow_token), list[Finding]()
    checkout.require_pull_request_head(context)
    syncs = context.mode == "sync" and not context.is_fork
    pushes = syncs and context.push
    if pushes:
        checkout.commit_as_bot()
        checkout.leave_merge_commit(context)
        checkout.require_branch()
    comments = context.comment and not context.is_fork
    pull_request = context.pull_request
    if not pull_request:
        with suppress(Failure):  # The default branch then serves as the base.
            pull_request = _find_pull_request(api, context)
    base, start = checkout.base_commit(context, pull_request), checkout.head()
    report = _judge(context, base, syncs, pushes)

    if comments:
        with collecting(problems):
            # Renovate opens its pull request only after it has pushed.
            pull_request = pull_request or _find_pull_request(api, context)
            if pull_request:
                api.keep_comment(pull_request["number"], markdown.render(report, _COMMENT_BYTES))
    # A failed comment is only a warning. A failed status is an error, since it blocks the merge.
    problems = [problem._replace(level="warning", fatal=False) for problem in problems]
    if pushes:
        with collecting(problems):
            was_pushed = (report.data or {}).get("pushed")
            commit = checkout.head() if was_pushed else start
            api.set_status(commit, passed=not report.exit_status, description=report.verdict)
    return report._replace(findings=[*report.findings, *problems])


def _find_pull_request(api: Api, context: Context) -> Json:
    if context.branch in ("", context.default_branch):
        return None
    return api.open_pull_request(context.branch)


def _with_workflow_remedy(finding: Finding) -> Finding:
    """`sync` advises git commands, which nobody can type on a runner."""
    if finding.rule != "git-failed":
        return finding
    remedy = (
        "Nothing was pushed. If the branch has moved or is gone, this run is out of date."
        " Otherwise give the job `contents: write`, let it push to this branch, and run it again."
    )
    return finding._replace(remedy=remedy)


def _judge(context: Context, base: str, syncs: bool, pushes: bool) -> Report:
    removal = ["--allow-removal"] if context.allow_removal else []
    # As `./PATH`, an input cannot be taken for a flag.
    paths = [os.path.join(".", path) for path in context.paths]
    data: dict[str, object] = {}
    synced = Report("")
    if syncs:
        push = ["--push"] if pushes else []
        synced = _command("sync", *removal, *push, *paths)
        data |= {**(synced.data or {}), "pushed": pushes and not synced.exit_status}
        if synced.exit_status:
            verdict = f"The CRDs could not be vendored: {tally(synced.findings)}."
            findings = [_with_workflow_remedy(finding) for finding in synced.findings]
            return Report(verdict, findings, data=data | {"commit": None})
    checked = _command("check", *paths)
    strict = ["--strict"] if context.strict else []
    compared = _command("diff", f"--base={base}", *removal, *strict)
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
    return compared._replace(verdict=verdict, findings=findings, data=data)
