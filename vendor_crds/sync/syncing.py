"""A sync from start to end: scan, compare, fetch, plan, write, commit."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from vendor_crds.files.trees import WorkTree
from vendor_crds.findings import (
    UNCHANGED,
    Failure,
    Finding,
    Report,
    Table,
    collecting,
    count,
    has_errors,
    state_of_files,
    tally,
)
from vendor_crds.sources.scan import no_sources, scan
from vendor_crds.sync.comparing import compare
from vendor_crds.sync.flags import Draft
from vendor_crds.sync.previous import LastCommit
from vendor_crds.sync.run import Run

if TYPE_CHECKING:
    from vendor_crds.sync.commit import Repository


class _Outcome(NamedTuple):
    """What a sync did, or in a dry run would do."""

    changed: bool = False
    table: Table | None = None
    commit: str | None = None
    # A sentence on the commit or the push.
    git_summary: str = ""
    findings: Sequence[Finding] = ()


def sync(
    run: Run,
    progress: Callable[[int, int, str], None],
    drafts: Mapping[Path, Draft] = MappingProxyType({}),
) -> Report:
    tree = WorkTree({file: draft.edited for file, draft in drafts.items()})
    files = sorted({*run.kustomizations, *drafts})
    with LastCommit(run.workspace.root, files) as last_commit:
        scanned = scan(tree, files, always=last_commit.changed_kustomizations)
        compared = compare(tree, scanned.projects, drafts, last_commit, run)
        findings = [*run.recovery, *scanned.problems, *compared.findings]
        if not scanned.projects and not findings:
            return _report(run, scanned.source_count, [no_sources()])
        if not compared.jobs and not run.flags.commit:
            return _report(run, scanned.source_count, findings)

        # Imported only now, since most runs have ended above.
        from vendor_crds.files.transaction import transaction
        from vendor_crds.sync.fetching import fetch
        from vendor_crds.sync.planning import plan
        from vendor_crds.sync.signals import postponed_signals

        run.require_lock()
        repository = _repository(run, [project.file for project in scanned.projects])
        fetched = fetch(compared.jobs, run.flags, run.network(), progress)
        planned = plan(tree, fetched.jobs, last_commit, run.flags, run.settings)
        findings = [*findings, *fetched.findings, *planned.findings]
        if has_errors(findings):
            return _report(run, scanned.source_count, findings)
        outcome = _Outcome(changed=bool(planned.writes), table=planned.table)
        if run.flags.dry_run:
            return _report(run, scanned.source_count, findings, outcome)

        try:
            # The commit is part of the transaction: if it fails, the files are put back.
            with ExitStack() as until_committed, transaction(run.workspace, planned.writes):
                last_commit.remember_allowed(planned.removed)  # For `check --staged` in a hook.
                signals = until_committed.enter_context(postponed_signals())
                commit = repository.commit(last_commit) if repository else None
        except Failure as failure:
            return _report(run, scanned.source_count, [*findings, failure.finding])
        last_commit.remember_allowed({} if commit else planned.removed)

    outcome = outcome._replace(commit=commit)
    if signals:
        summary = f"Committed {commit[:7]}." if commit else "The files are written."
        stopped = Failure("interrupted", "interrupted", "Run it again.").finding
        outcome = outcome._replace(git_summary=summary, findings=[stopped])
    elif repository:
        outcome = _publish(run, repository, outcome)
    return _report(run, scanned.source_count, [*findings, *outcome.findings], outcome)


def _repository(run: Run, kustomizations: Sequence[Path]) -> Repository | None:
    """Opened before any download, so that a commit or push that cannot work fails early."""
    if not run.flags.commit or run.flags.dry_run:
        return None
    from vendor_crds.sync.commit import Repository

    return Repository(run, kustomizations)


def _publish(run: Run, repository: Repository, outcome: _Outcome) -> _Outcome:
    """Push if asked to, and say what became of the commit. A failed push leaves it in place."""
    summary = "Nothing to commit."
    warnings: list[Finding] = []
    if outcome.commit:
        summary = f"Committed {outcome.commit[:7]}."
        with collecting(warnings):
            warnings += repository.uncommitted_pins()
    outcome = outcome._replace(git_summary=summary, findings=warnings)
    if not run.flags.push:
        return outcome
    try:
        branch = repository.push()
        head = repository.head()  # The push may have rebased the commit.
    except Failure as failure:
        return outcome._replace(findings=[*warnings, failure.finding])
    return outcome._replace(
        commit=head if outcome.commit else None, git_summary=f"Pushed {head[:7]} to {branch}."
    )


_NOTHING_DONE = _Outcome()


def _report(
    run: Run, sources: int, findings: Sequence[Finding], outcome: _Outcome = _NOTHING_DONE
) -> Report:
    if has_errors(findings):
        verdict = f"{tally(findings)}. {outcome.git_summary or state_of_files(findings)}"
    elif outcome.changed and run.flags.dry_run:
        verdict = f"Dry run: this is what would change. {UNCHANGED}"
    elif outcome.changed:
        verdict = f"Synced: {count(sources, 'source')} now up to date. {outcome.git_summary}"
    elif sources or outcome.git_summary:
        verdict = f"Up to date: {count(sources, 'source')}. {outcome.git_summary}"
    else:
        verdict = "Nothing to sync."
    data = {"changed": outcome.changed, "commit": outcome.commit}
    return Report(verdict.strip(), findings, outcome.table, data=data)
