"""Prepare the checkout, judge the change, and tell the forge."""

from __future__ import annotations

import os
from contextlib import suppress

from vendor_crds.action import checkout, links
from vendor_crds.action.api import MARKER, Api
from vendor_crds.action.base import find_base
from vendor_crds.action.context import Context, read_context
from vendor_crds.action.judging import fill_cache, judge
from vendor_crds.cli import guarded
from vendor_crds.files.cache import Cache
from vendor_crds.findings import Failure, Finding, Report, collecting
from vendor_crds.kube.values import Json
from vendor_crds.report import machine, markdown, text

_SUMMARY_BYTES = 1024 * 1024
_COMMENT_BYTES = 65_000 - len(MARKER)


def main() -> int:
    report = guarded(_run)
    print(text.render(report, text.Style()), end="")
    print(machine.as_workflow_commands(report), end="")
    _append("GITHUB_STEP_SUMMARY", markdown.render(report, _SUMMARY_BYTES, links.to_checkout()))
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


def _run() -> Report:
    # Opening the cache clears private entries out, before a workflow can save them again.
    with Cache():
        context = read_context()
    # Taken out of the environment, which git, kustomize and helm inherit.
    workflow_token = os.environ.pop("VENDOR_CRDS_WORKFLOW_TOKEN", "")
    if context.mode == "cache":
        return fill_cache()
    api, problems = Api(context.repository, workflow_token), list[Finding]()
    checkout.require_pull_request_head(context)
    if context.pushes:
        checkout.commit_as_bot()
        checkout.leave_merge_commit(context)
        checkout.require_branch()
    pull_request = context.pull_request
    if not pull_request:
        with suppress(Failure):  # The default branch then serves as the base.
            pull_request = _find_pull_request(api, context)
    start = checkout.head()
    report, has_change, was_pushed = judge(context, find_base(context, pull_request))

    if context.comment and not context.is_fork:
        with collecting(problems):
            # Renovate opens its pull request only after it has pushed.
            pull_request = pull_request or _find_pull_request(api, context)
            if pull_request:
                comment = markdown.render(report, _COMMENT_BYTES, links.to_checkout())
                api.keep_comment(pull_request["number"], comment)
    # A failed comment is only a warning. A failed status is an error, since it blocks the merge.
    problems = [problem._replace(level="warning", fatal=False) for problem in problems]
    # With no change, a green status would cover up what an earlier run said of this commit.
    if context.pushes and (has_change or report.exit_status):
        with collecting(problems):
            commit = checkout.head() if was_pushed else start
            api.set_status(commit, passed=not report.exit_status, description=report.verdict)
    return report._replace(findings=[*report.findings, *problems])


def _find_pull_request(api: Api, context: Context) -> Json:
    if context.branch in ("", context.default_branch):
        return None
    return api.open_pull_request(context.branch)
