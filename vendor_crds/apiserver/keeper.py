"""Runs programs in a scratch folder for as long as its standard input stays open.

It is a process of its own, so that it still cleans up when `vendor-crds` is killed. It reads one
line of JSON with the `files` to write and the `commands` to run, and prints the folder. If a
program ends by itself, it prints that program's last words. It imports nothing of this package.
"""

import json
import select
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

_POLL_SECONDS = 0.1
_LAST_CHARACTERS = 400


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(1))
    request = json.loads(sys.stdin.readline())
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="vendor-crds-")))
        for name, text in request["files"].items():
            (folder / name).write_text(text)
        running = {}
        for argv in request["commands"]:
            log = folder / f"{Path(argv[0]).name}.log"
            with log.open("wb") as file:
                process = subprocess.Popen(
                    argv, cwd=folder, stdin=subprocess.DEVNULL, stdout=file, stderr=file
                )
            stack.callback(process.wait)
            stack.callback(process.kill)  # The data is thrown away, so it need not be saved.
            running[log] = process
        print(folder, flush=True)
        while not select.select([sys.stdin], [], [], _POLL_SECONDS)[0]:
            for log, process in running.items():
                if process.poll() is not None:
                    words = log.read_text(errors="replace").strip()[-_LAST_CHARACTERS:]
                    print(f"{log.stem} ended with status {process.returncode}: {words}")
                    return


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(str(error))
