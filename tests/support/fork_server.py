"""Imports the product once, then forks a process for each command that `forking.py` sends.

Usage: fork_server.py SOCKET_DESCRIPTOR
"""

import atexit
import gc
import json
import os
import pkgutil
import runpy
import socket
import sys
import tempfile
import threading
import traceback
from importlib import import_module

import vendor_crds
from vendor_crds.fetch import git_client, http

# Imported only when they are first needed, by the product or by its libraries.
LIBRARIES = ("encodings.idna", "git", "netrc", "platformdirs", "re2", "requests")


def import_everything():
    for module in pkgutil.walk_packages(vendor_crds.__path__, "vendor_crds."):
        if not module.name.endswith("__main__"):
            import_module(module.name)
    for name in LIBRARIES:
        import_module(name)


def shorten_back_off():
    """As many attempts, ten times sooner. A pause that a server asks for stays as it is."""
    http._FIRST_PAUSE_SECONDS /= 10
    git_client._PAUSES = tuple(pause / 10 for pause in git_client._PAUSES)


def take_on(request, streams):
    """Give this process the folder, variables and streams that a new one would have had."""
    for number, stream in enumerate(streams, 1):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    tempfile.tempdir = None


def run_python(arguments):
    """Run `-m MODULE ...` or `SCRIPT ...`, and return the exit status."""
    try:
        if arguments[0] == "-m":
            sys.argv = arguments[1:]
            runpy.run_module(sys.argv[0], run_name="__main__")
        else:
            sys.argv = arguments
            runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as ending:
        if ending.code is None or isinstance(ending.code, int):
            return ending.code or 0
        print(ending.code, file=sys.stderr)
        return 1
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def leave(status):
    """Exit as Python does, but without freeing each module, which takes longer than most runs."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def serve(connection):
    while True:
        _, descriptors, _, _ = socket.recv_fds(connection, 1, 3)
        if not descriptors:
            return
        child = os.fork()
        if child == 0:
            connection.close()
            with open(descriptors[0], "rb") as file:
                request = json.load(file)
            take_on(request, descriptors[1:])
            leave(run_python(request["arguments"]))
        for descriptor in descriptors:
            os.close(descriptor)
        connection.sendall(b"%d\n" % child)
        connection.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


if __name__ == "__main__":
    gc.disable()
    import_everything()
    shorten_back_off()
    gc.freeze()
    gc.enable()
    serve(socket.socket(fileno=int(sys.argv[1])))
