"""Imports the product once, and runs each command that `forking.py` sends in a forked worker.

A worker takes one command after the other, since a new fork costs more than most commands.
It is replaced when a command has left something behind.

Usage: fork_server.py SOCKET_DESCRIPTOR
"""

import atexit
import gc
import json
import os
import pkgutil
import resource
import runpy
import socket
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from functools import cache
from importlib import import_module

import vendor_crds
from vendor_crds.fetch import git_client, http

# Imported only when they are first needed, by the product or by its libraries.
LIBRARIES = ("concurrent.futures.process", "git", "re2", "requests", "tomllib")
# 150 MB, in the unit of ru_maxrss.
WORKER_MEMORY = 150_000_000 if sys.platform == "darwin" else 150_000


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


@cache
def cached_functions():
    modules = (module for name, module in sys.modules.items() if name.startswith("vendor_crds"))
    values = (value for module in modules for value in vars(module).values())
    return [value for value in values if hasattr(value, "cache_clear")]


def take_on(request, streams):
    """Give this process the folder, variables and streams that a new one would have had."""
    for number, stream in enumerate(streams, 1):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    tempfile.tempdir = None
    for function in cached_functions():
        function.cache_clear()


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


def can_go_on(request):
    return (
        request["arguments"][0] == "-m"  # A script may have added an audit hook.
        and threading.active_count() == 1
        and resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < WORKER_MEMORY
    )


def work(connection):
    """Answers with its process id, and then with the exit status, unless it exits with that."""
    while True:
        _, descriptors, _, _ = socket.recv_fds(connection, 1, 3)
        if not descriptors:
            os._exit(0)
        connection.sendall(b"%d\n" % os.getpid())
        with open(descriptors[0], "rb") as file:
            request = json.load(file)
        take_on(request, descriptors[1:])
        status = run_python(request["arguments"])
        if not can_go_on(request):
            leave(status)
        sys.stdout.flush()
        sys.stderr.flush()
        connection.sendall(b"%d\n" % status)


def serve(connection):
    connection.set_inheritable(False)
    with suppress(ConnectionError):
        while True:
            worker = os.fork()
            if worker == 0:
                work(connection)
            connection.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1]))


if __name__ == "__main__":
    gc.disable()
    import_everything()
    shorten_back_off()
    cached_functions()
    gc.freeze()
    gc.enable()
    serve(socket.socket(fileno=int(sys.argv[1])))
