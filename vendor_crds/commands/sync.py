"""Fetch what changed, verify it, and write files, locks and entries."""

from __future__ import annotations

from argparse import Namespace

from vendor_crds.findings import Report
from vendor_crds.report.output import show_progress
from vendor_crds.sources.scan import existing_paths
from vendor_crds.sync.flags import Flags
from vendor_crds.sync.run import start
from vendor_crds.sync.syncing import sync


def run(args: Namespace) -> Report:
    with start(existing_paths(args.paths), Flags.given(vars(args))) as started:
        return sync(started, show_progress)
