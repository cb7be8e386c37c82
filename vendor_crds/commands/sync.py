"""Fetch what changed, verify it, and write files, locks and entries."""

from __future__ import annotations

from argparse import Namespace

from vendor_crds.findings import Report
from vendor_crds.report.output import show_progress
from vendor_crds.sources.scan import existing_paths
from vendor_crds.sync.flags import Flags
from vendor_crds.sync.syncing import Sync


def run(args: Namespace) -> Report:
    with Sync(existing_paths(args.paths), Flags.given(vars(args)), show_progress).opened() as sync:
        return sync.run()
