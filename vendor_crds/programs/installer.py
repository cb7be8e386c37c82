"""The folder of installed programs, and adding one to it.

A program is one file. It is unpacked and tried in a scratch folder, and then renamed, so it is
either whole or absent. A lock, which ends with its process, makes a second run wait for the first.
"""

from __future__ import annotations

import fcntl
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from vendor_crds import limits
from vendor_crds.fetch.network import Network
from vendor_crds.findings import Failure
from vendor_crds.programs.program import Program
from vendor_crds.report.output import announce, show_progress

# Says what is wrong with the program at a path, or nothing if it fits.
Inspect = Callable[[str], str]

_OTHER_FOLDER = "Set VENDOR_CRDS_PROGRAMS to a folder that only you can write to."


class Installer:
    def __init__(self, network: Network | None) -> None:
        """Without a network, it only finds what earlier runs have installed."""
        self._network = network

    def provide(self, program: Program, inspect: Inspect) -> str:
        """The path of the program, which is installed first if need be."""
        top = programs_folder()
        # A home folder may be shared between machines.
        folder = top / f"{sys.platform}-{os.uname().machine}" / f"{program.name}-{program.series}"
        file, network = folder / program.name, self._network
        try:
            if _is_usable(file, inspect):
                return str(file)
            if network is None:
                cause = f"it is not in {top}, and this run is offline"
                raise Failure("program-missing", cause, "Run once without --offline.")
            network.once(("install", file), lambda: _install(program, file, inspect, network))
        except OSError as error:
            cause = f"{top} cannot be written: {error.strerror}"
            raise Failure("program-missing", cause, f"Check the disk. {_OTHER_FOLDER}") from None
        return str(file)


def programs_folder() -> Path:
    if folder := os.environ.get("VENDOR_CRDS_PROGRAMS"):
        return Path(os.path.abspath(os.path.expanduser(folder)))
    import platformdirs

    return platformdirs.user_cache_path("vendor-crds") / "programs"


def _is_usable(file: Path, inspect: Inspect) -> bool:
    _require_private(file)
    return file.is_file() and not inspect(str(file))


def _require_private(file: Path) -> None:
    """Whoever can write to the file or its folders decides what we run."""
    for path in filter(Path.exists, (file, *file.parents[:3])):
        status = path.stat()
        if status.st_uid not in (0, os.geteuid()) or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            raise Failure("program-missing", f"other users can write to {path}", _OTHER_FOLDER)


def _install(program: Program, file: Path, inspect: Inspect, network: Network) -> None:
    for folder in reversed(file.parents[:4]):
        folder.mkdir(mode=0o755, parents=True, exist_ok=True)
    with _locked(file.with_name("lock"), program):
        if _is_usable(file, inspect):
            return
        scratch = file.with_name("partial")
        shutil.rmtree(scratch, ignore_errors=True)  # A run that was killed has left it.
        scratch.mkdir(mode=0o700)
        try:
            unpacked = _fetch(program, network, scratch)
            unpacked.chmod(0o755)
            if fault := inspect(str(unpacked)):
                raise Failure("program-missing", f"the one from conda-forge {fault}")
            with unpacked.open("rb") as written:
                os.fsync(written.fileno())
            unpacked.replace(file)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _fetch(program: Program, network: Network, scratch: Path) -> Path:
    # Imported only now, since rattler is large and most runs install nothing.
    from vendor_crds.programs import conda_forge

    try:
        show_progress(0, 1, program.label, verb="Looking up")
        package = conda_forge.newest(program, network, scratch)
        name, total = f"{program.name} {package.version}", package.size // limits.MIB + 1
        announce(f"Installing {name} from conda-forge into {programs_folder()}")

        def progress(size: int) -> None:
            show_progress(size // limits.MIB, total, f"MiB of {name}", verb="Downloading")

        content = conda_forge.download(package, network, progress)
        return conda_forge.unpack(program, package, content, scratch)
    finally:
        show_progress(0, 0, "")


@contextmanager
def _locked(path: Path, program: Program) -> Iterator[None]:
    with path.open("ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            announce(f"Waiting for another run to install {program.label}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield
