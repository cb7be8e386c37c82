"""The start of a sync: read the settings, take the lock, and roll back a run that was killed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vendor_crds.files import journal
from vendor_crds.files.trees import WorkTree
from vendor_crds.findings import Failure, Finding
from vendor_crds.settings import Settings
from vendor_crds.sources.scan import find_kustomizations, settings_for
from vendor_crds.sync.flags import Flags

if TYPE_CHECKING:
    from vendor_crds.fetch.network import Network


class Run(NamedTuple):
    """What one sync works on. It is valid inside the `with start(...)` block."""

    flags: Flags
    settings: Settings
    workspace: journal.Workspace
    kustomizations: list[Path]
    # False while another sync is running here. This one may then read, but not write.
    has_lock: bool
    # What rolling back an interrupted sync has to report.
    recovery: list[Finding]
    # Opened at the first call, since most runs download nothing.
    network: Callable[[], Network]

    def require_lock(self) -> None:
        if not self.has_lock:
            raise journal.busy()


@contextmanager
def start(paths: Sequence[Path], flags: Flags) -> Iterator[Run]:
    workspace = journal.Workspace.around(paths)
    settings = settings_for(WorkTree(), paths)
    with journal.exclusive(workspace) as has_lock, ExitStack() as cleanup:

        @cache
        def network() -> Network:
            from vendor_crds.fetch.network import Network

            return cleanup.enter_context(Network(flags.mirrors, flags.timeout, flags.jobs))

        kustomizations = find_kustomizations(WorkTree(), paths, settings)
        recovery = []
        if interrupted := journal.unfinished(workspace, kustomizations):
            if not has_lock:
                raise journal.busy()
            if flags.dry_run:
                raise Failure.of(journal.unfinished_finding())
            recovery = _roll_back(interrupted)
            # The rollback may have deleted a kustomization that `add` had just created.
            kustomizations = find_kustomizations(WorkTree(), paths, settings)
        elif has_lock and not flags.dry_run:
            workspace.discard()
        yield Run(flags, settings, workspace, kustomizations, has_lock, recovery, network)


def _roll_back(interrupted: Sequence[journal.Workspace]) -> list[Finding]:
    from vendor_crds.files.transaction import roll_back

    findings = [finding for workspace in interrupted for finding in roll_back(workspace)]
    notice = Finding("notice", "transaction-unfinished", "rolled back an interrupted sync")
    return [*findings, notice]
