"""Runs the command line, and disturbs its Nth change to the file system.

Usage: interfere.py kill|full|interrupt N ARGUMENT...
"""

import errno
import os
import signal
import sys

from vendor_crds import cli

CHANGES = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.link", "os.chmod"}

how, steps_left = sys.argv.pop(1), int(sys.argv.pop(1))
sys.dont_write_bytecode = True


def disturb(event, args):
    global steps_left
    opens_for_writing = event == "open" and isinstance(args[1], str) and "w" in args[1]
    if not (event in CHANGES or (opens_for_writing and not isinstance(args[0], int))):
        return
    steps_left -= 1
    if steps_left == 0:
        print("disturbed", file=sys.stderr, flush=True)
        if how == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        raise (
            OSError(errno.ENOSPC, "No space left on device") if how == "full" else KeyboardInterrupt
        )


sys.addaudithook(disturb)
cli.run()
