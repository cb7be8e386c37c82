"""Play the whole loop on a built-in loopback upstream."""

from __future__ import annotations

import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from vendor_crds.demo import upstream
from vendor_crds.demo.play import Play
from vendor_crds.findings import Failure, Report


def run(args: Namespace) -> Report:
    kept = Path(args.folder).resolve() if args.folder else None
    if kept and kept.exists() and (not kept.is_dir() or any(kept.iterdir())):
        raise Failure("usage", f"`{args.folder}` is not empty", "Give a new or an empty folder.")
    with (
        tempfile.TemporaryDirectory(prefix="vendor-crds-") as scratch,
        upstream.serving() as mirror,
    ):
        Play(
            kept or Path(scratch), mirror, sys.stdout if args.format == "text" else sys.stderr
        ).run()
    where = f" The repository is in {args.folder}." if kept else ""
    return Report(
        f"That is the loop.{where} In your own repository, start with `vendor-crds diff`."
    )
