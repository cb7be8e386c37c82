"""Results go to standard output, and progress to standard error."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import TextIO

from vendor_crds.findings import Report
from vendor_crds.report import text
from vendor_crds.report.escaping import printable

FORMATS = ("text", "json", "markdown", "github")


def _width(stream: TextIO) -> int | None:
    with suppress(OSError, ValueError):
        if stream.isatty():
            return os.get_terminal_size(stream.fileno()).columns or None
    return None


def terminal_style(verbose: bool = False, stream: TextIO | None = None) -> text.Style:
    stream = stream or sys.stdout
    wanted = stream.isatty() and os.environ.get("TERM") != "dumb"
    colour = (wanted or bool(os.environ.get("FORCE_COLOR"))) and not os.environ.get("NO_COLOR")
    return text.Style(colour, _width(stream), verbose)


def render(report: Report, form: str, verbose: bool = False, stream: TextIO | None = None) -> str:
    if form == "text":
        return text.render(report, terminal_style(verbose, stream))
    from vendor_crds.report import machine, markdown

    if form == "markdown":
        return markdown.render(report)
    return machine.as_json(report) if form == "json" else machine.as_workflow_commands(report)


def show_progress(done: int, total: int, latest: str, verb: str = "Fetching") -> None:
    """One line that overwrites itself, on a terminal only."""
    width = _width(sys.stderr)
    if width and os.environ.get("TERM") != "dumb":
        line = f"{verb} {done}/{total} {printable(latest)}" if done < total else ""
        print(f"\r\x1b[K{line[: width - 1]}", end="", file=sys.stderr, flush=True)


def announce(line: str) -> None:
    """A line that stays, in place of the progress."""
    show_progress(0, 0, "")
    # In one write, so that two threads do not mix their lines.
    print(f"{printable(line)}\n", end="", file=sys.stderr, flush=True)
