"""A sync from start to end: scan, compare, fetch, plan, write, commit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vendor_crds.files import journal
from vendor_crds.files.trees import WorkTree
from vendor_crds.findings import (
    Failure,
    Finding,
    Report,
    Table,
    collecting,
    count,
    has_errors,
    tally,
)
from vendor_crds.sources.scan import find_kustomizations, no_sources, scan
from vendor_crds.sync import advice, drift
from vendor_crds.sync.flags import Draft, Flags
from vendor_crds.sync.history import History

if TYPE_CHECKING:
    from vendor_crds.fetch.network import Network

UNCHANGED = "No files were changed."


class _Outcome(NamedTuple):
    changed: bool = False
    table: Table | None = None
    commit: str | None = None
    said: str = ""


class Sync:
    """The heavy modules are imported late, since most runs find nothing to do."""

    def __init__(
        self, paths: Sequence[Path], flags: Flags, progress: Callable[[int, int, str], None]
    ) -> None:
        self._paths = paths
        self._flags = flags
        self._progress = progress
        self._workspace = journal.Workspace.around(paths)
        self._cleanup = ExitStack()
        self._has_lock = False
        self._findings: list[Finding] = []
        self.kustomizations: list[Path] = []

    @contextmanager
    def opened(self) -> Iterator[Sync]:
        """Take the lock, roll back what a killed run left, and find the kustomizations."""
        with self._cleanup:
            self._has_lock = self._cleanup.enter_context(journal.exclusive(self._workspace))
            self.kustomizations = find_kustomizations(WorkTree(), self._paths)
            if unfinished := journal.unfinished(self._workspace, self.kustomizations):
                self._recover(unfinished)
                self.kustomizations = find_kustomizations(WorkTree(), self._paths)
            elif self._has_lock and not self._flags.dry_run:
                self._workspace.discard()
            yield self

    def _recover(self, unfinished: list[journal.Workspace]) -> None:
        from vendor_crds.files.transaction import roll_back

        note = journal.unfinished_finding()
        if not self._has_lock:
            raise journal.busy()
        if self._flags.dry_run:
            raise Failure.of(note)
        for workspace in unfinished:
            self._findings += roll_back(workspace)
        self._findings.append(Finding("notice", note.rule, "rolled back an interrupted sync"))

    @cached_property
    def network(self) -> Network:
        from vendor_crds.fetch.network import Network

        given = self._flags
        return self._cleanup.enter_context(Network(given.mirrors, given.timeout, given.jobs))

    def run(self, drafts: Mapping[Path, Draft] | None = None) -> Report:
        drafts, flags, findings = drafts or {}, self._flags, self._findings
        tree = WorkTree({file: draft.edited for file, draft in drafts.items()})
        files = sorted({*self.kustomizations, *drafts})
        history = History(self._workspace.root, files)
        found = scan(tree, files, always=history.committed.keys())
        findings += found.problems
        work = []
        for project in (it for it in found.projects if not it.is_broken):
            findings += advice.floating_refs(project)
            findings += (it._replace(level="warning") for it in drift.leftovers(tree, project))
            drifts = [drift.measure(tree, binding) for binding in project.bindings]
            job = drift.Job(project, drifts, history.vanished(project), drafts.get(project.file))
            work += [job] * (flags.refresh or job.is_needed)
        outcome = _Outcome()
        if not found.projects and not findings:
            findings.append(no_sources())
        elif work or flags.commit:
            if not self._has_lock:
                raise journal.busy()
            outcome = self._write(tree, work, [it.file for it in found.projects], history)
        data = {"changed": outcome.changed, "commit": outcome.commit}
        return Report(
            self._verdict(outcome, found.source_count), findings, outcome.table, data=data
        )

    def _write(
        self, tree: WorkTree, work: list[drift.Job], files: list[Path], history: History
    ) -> _Outcome:
        from vendor_crds.files.transaction import transaction
        from vendor_crds.sync import planning, summary

        flags, findings = self._flags, self._findings
        repository = None
        if flags.commit and not flags.dry_run:
            from vendor_crds.sync.commit import Repository

            repository = Repository(self._workspace.root, files, will_push=flags.push)
        prepared = planning.prepare(tree, work, flags, self.network, self._progress)
        findings += prepared.findings
        outcome = _Outcome(bool(prepared.writes), summary.table(prepared.updates))
        if not has_errors(findings) and not flags.dry_run:
            with collecting(findings), transaction(self._workspace, prepared.writes):
                if repository:
                    made = repository.commit(signoff=flags.signoff)
                    said = f"Committed {made[:7]}." if made else "Nothing to commit."
                    outcome = outcome._replace(commit=made, said=said)
        if has_errors(findings):
            return _Outcome()
        if not flags.dry_run:
            history.note_allowed(_removed(findings))
        if repository and outcome.commit:
            findings += repository.uncommitted_pins()
        if repository and flags.push:
            with collecting(findings):
                branch, head = repository.push(), repository.head()
                said = f"Pushed {head[:7]} to {branch}."
                outcome = outcome._replace(commit=outcome.commit and head, said=said)
        return outcome

    def _verdict(self, outcome: _Outcome, sources: int) -> str:
        if has_errors(self._findings):
            return f"{tally(self._findings)}. {outcome.said or UNCHANGED}"
        if outcome.changed and self._flags.dry_run:
            return f"Dry run: this is what would change. {UNCHANGED}"
        if not sources and not outcome.changed and not outcome.said:
            return "Nothing to sync."
        state = "Synced: {} now up to date." if outcome.changed else "Up to date: {}."
        return f"{state.format(count(sources, 'source'))} {outcome.said}".strip()


def _removed(findings: Sequence[Finding]) -> dict[Path, list[str]]:
    removed = defaultdict(list)
    for finding in findings:
        if finding.rule == "crd-removed" and finding.file and finding.crd:
            removed[finding.file].append(finding.crd)
    return removed
