"""A sync from start to end: scan, compare, fetch, plan, write, commit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from vendor_crds.findings import Failure, Finding, Report, collecting, count, has_errors, tally
from vendor_crds.trees import WorkTree
from vendor_crds.vendoring import advice, drift, journal
from vendor_crds.vendoring.scan import Scan, find_kustomizations, no_sources, scan
from vendor_crds.vendoring.settings import Draft, Settings

if TYPE_CHECKING:
    from vendor_crds.fetch.network import Network
    from vendor_crds.vendoring.preparation import Work

UNCHANGED = "No files were changed."


class Sync:
    """The heavy modules are imported late, since most runs find nothing to do."""

    def __init__(
        self, paths: Sequence[Path], settings: Settings, progress: Callable[[int, int, str], None]
    ) -> None:
        self._paths = paths
        self._settings = settings
        self._progress = progress
        self._workspace = journal.Workspace.around(paths)
        self._cleanup = ExitStack()
        self._network: Network | None = None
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
            elif self._has_lock and not self._settings.dry_run and self._workspace.state.exists():
                from vendor_crds.vendoring.transaction import discard

                discard(self._workspace)
            yield self

    def _recover(self, unfinished: list[journal.Workspace]) -> None:
        from vendor_crds.vendoring.transaction import roll_back

        note = journal.unfinished_finding()
        if not self._has_lock:
            raise journal.busy()
        if self._settings.dry_run:
            raise Failure(note.rule, note.cause, note.remedy)
        for workspace in unfinished:
            self._findings += roll_back(workspace)
        self._findings.append(Finding("notice", note.rule, "rolled back an interrupted sync"))

    @property
    def network(self) -> Network:
        from vendor_crds.fetch.network import Network

        if self._network is None:
            mirrors, timeout, jobs = (
                self._settings.mirrors,
                self._settings.timeout,
                self._settings.jobs,
            )
            self._network = self._cleanup.enter_context(Network(mirrors, timeout, jobs))
        return self._network

    def run(self, drafts: Mapping[Path, Draft] | None = None) -> Report:
        drafts, settings, findings = drafts or {}, self._settings, self._findings
        tree = WorkTree({file: draft.edited for file, draft in drafts.items()})
        found = scan(tree, sorted({*self.kustomizations, *drafts}))
        findings += found.problems
        projects = [project for project in found.projects if not project.is_broken]
        work = [(it, [drift.measure(tree, bound) for bound in it.bindings]) for it in projects]
        work = [
            (project, drifts)
            for project, drifts in work
            if settings.refresh or project.orphans or any(it.state != "current" for it in drifts)
        ]
        for project in projects:
            findings += advice.floating_refs(project)
            findings += (it._replace(level="warning") for it in drift.leftovers(tree, project))
        if not found.projects and not findings:
            return Report(
                "Nothing to sync.", [no_sources()], data={"changed": False, "commit": None}
            )
        if not work and not settings.commit:
            return self._report(found, "", None, changed=False)
        if not self._has_lock:
            raise journal.busy()
        return self._write(tree, found, work, drafts)

    def _write(
        self, tree: WorkTree, found: Scan, work: Work, drafts: Mapping[Path, Draft]
    ) -> Report:
        from vendor_crds.vendoring import commit, preparation, summary
        from vendor_crds.vendoring.transaction import transaction

        settings, findings = self._settings, self._findings
        repository = None
        if settings.commit and not settings.dry_run:
            repository = commit.Repository(self._workspace.root, will_push=settings.push)
        prepared = preparation.prepare(tree, work, settings, self.network, self._progress, drafts)
        findings += prepared.findings
        outcome, commit_id = "", None
        if not has_errors(findings) and not settings.dry_run:
            with collecting(findings), transaction(self._workspace, prepared.writes):
                if repository:
                    files = [project.file for project in found.projects]
                    commit_id = repository.commit(files, signoff=settings.signoff)
                    outcome = f"Committed {commit_id[:7]}." if commit_id else "Nothing to commit."
        if has_errors(findings):
            return self._report(found, "", None, changed=False)
        if repository and settings.push:
            with collecting(findings):
                pushed = repository.push()
                commit_id = commit_id and repository.head()
                outcome = f"Pushed {repository.head()[:7]} to {pushed}."
        report = self._report(found, outcome, commit_id, changed=bool(prepared.writes))
        return report._replace(table=summary.table(prepared.updates) if prepared.updates else None)

    def _report(self, found: Scan, outcome: str, commit_id: str | None, *, changed: bool) -> Report:
        sources = count(found.source_count, "source")
        if has_errors(self._findings) and not (changed or commit_id):
            verdict = f"{tally(self._findings)}. {UNCHANGED}"
        elif not changed:
            verdict = f"Up to date: {sources}. {outcome}"
        elif self._settings.dry_run:
            verdict = f"Dry run: this is what would change. {UNCHANGED}"
        else:
            verdict = f"Synced: {sources} now up to date. {outcome}"
        data = {"changed": changed, "commit": commit_id}
        return Report(verdict.strip(), self._findings, data=data)
