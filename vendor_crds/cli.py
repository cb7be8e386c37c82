"""Runs one command, and turns whatever happens into a report and an exit status."""

from __future__ import annotations

import gc
import io
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Callable
from importlib import import_module
from typing import NoReturn

from vendor_crds import arguments, limits
from vendor_crds.exiting import exit_with
from vendor_crds.findings import Failure, Report, RunStopped, state_of_files
from vendor_crds.report import output

_WRITERS = ("sync", "add", "adopt")


def guarded(work: Callable[[], Report], *, writes: bool = False) -> Report:
    """No input produces a traceback. Only a `Failure` tells what became of the files."""
    verdict = "Stopped."
    try:
        with limits.one_run():
            return work()
    except Failure as error:
        failure = error
        if writes:
            verdict += f" {state_of_files([error.finding])}"
    except RunStopped as error:
        failure = error.failure
    except KeyboardInterrupt:
        failure = Failure("interrupted", "interrupted", "Run it again.")
    except MemoryError:
        failure = Failure("limit-exceeded", "out of memory", "Try a smaller input, or --jobs 1.")
    except OSError as error:
        cause = ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)
        failure = Failure("unreadable", cause, "Check the path, its permissions and the disk.")
    except Exception as error:
        if os.environ.get("VENDOR_CRDS_DEBUG"):
            raise
        remedy = "This is a bug. Please report it, with the output under VENDOR_CRDS_DEBUG=1."
        failure = Failure("internal-error", f"{type(error).__name__}: {error}", remedy)
    return Report(verdict, [failure.finding])


def run_command(args: Namespace) -> Report:
    report: Report = import_module(f"vendor_crds.commands.{args.command}").run(args)
    return report


def prepare_process() -> None:
    # Rules walk schemas by recursion, a few frames for each of the 200 levels allowed.
    sys.setrecursionlimit(5000)
    # Parsed YAML has no cycles, and the default threshold would scan it over and over.
    gc.set_threshold(1_000_000)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def main(argv: list[str]) -> int:
    args = arguments.parse(argv)
    report = guarded(lambda: run_command(args), writes=args.command in _WRITERS)
    try:
        # The objects of `build` are for a pipe, and must not be mixed with its report.
        is_aside = args.command == "build" and args.format != "json"
        stream = sys.stderr if is_aside else sys.stdout
        print(report.output, end="", flush=True)
        print(
            output.render(report, args.format, args.verbose, stream),
            end="",
            file=stream,
            flush=True,
        )
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            print(f"vendor-crds: cannot write the report: {error.strerror}", file=sys.stderr)
            return 2
    return report.exit_status


def run() -> NoReturn:
    prepare_process()
    exit_with(main(sys.argv[1:]))
