"""Say whether the vendored files match the pins."""

from __future__ import annotations

from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

from vendor_crds.files import git
from vendor_crds.files.trees import GitTree, WorkTree
from vendor_crds.findings import Report, count, has_errors, tally
from vendor_crds.report.output import show_progress
from vendor_crds.sources.scan import existing_paths
from vendor_crds.sync.checking import check


def run(args: Namespace) -> Report:
    paths = existing_paths(args.paths)
    with _index(paths[0]) if args.staged else nullcontext(WorkTree()) as tree:
        sources, findings = check(tree, paths, staged=args.staged)
    if args.online:
        from vendor_crds.fetch.network import Network
        from vendor_crds.sync.online import compare

        with Network(args.mirrors, args.timeout, args.jobs) as network:
            findings += compare(sources, network, show_progress)
    if has_errors(findings):
        return Report(f"Check failed: {tally(findings)}.", findings)
    crds = sum(len(drift.binding.record.crds) for _, drift in sources if drift.binding.record)
    summary = f"Up to date: {count(len(sources), 'source')}, {count(crds, 'CRD')}."
    return Report(summary if sources else "Nothing to check.", findings)


def _index(path: Path) -> GitTree:
    return GitTree(git.require_root(path, "--staged"), None)
