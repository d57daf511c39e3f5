"""Runs `python -m MODULE` or `python -c CODE` in a fork of a process that has done the imports.

Importing takes longer than most commands that the tests run. Each command still gets a process
of its own, with the caller's arguments, environment, folder and standard streams. Signals and
limits do not reach it, so tests of those start a real Python.

    warm_python.py SOCKET                   serves, until its input ends
    warm_python.py SOCKET -m MODULE ...     runs a command, and ends as it does
"""

import marshal
import os
import socket
import sys

STREAMS = (0, 1, 2)


def ask(address, arguments):
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(address)
        socket.send_fds(link, [b"."], STREAMS)
        link.sendall(marshal.dumps((arguments, dict(os.environ), os.getcwd())))  # noqa: PTH109
        status = int(link.recv(16))
    return status if status >= 0 else 128 - status


def import_everything():
    import gc
    import importlib
    import pkgutil

    import compartbench

    for module in pkgutil.walk_packages(compartbench.__path__, "compartbench."):
        # The api loads polars, whose threads would not survive a fork.
        if module.name not in ("compartbench.__main__", "compartbench.api"):
            importlib.import_module(module.name)
    importlib.import_module("matplotlib.backends.backend_svg")
    # Or each fork's collector would touch, and so copy, every page.
    gc.freeze()


def next_caller(address):
    """Returns in a new process for each caller."""
    import select
    import signal

    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        print("ready", flush=True)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            link = listener.accept()[0]
            if not os.fork():
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return link
            link.close()
    os._exit(0)


def watch(pid, link):
    """Tells the caller how the command ended, or ends the command if the caller goes first."""
    import select
    import signal

    if link in select.select([link, os.pidfd_open(pid)], [], [])[0]:
        os.kill(pid, signal.SIGKILL)
    else:
        link.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    os._exit(0)


def run(flag, subject, arguments):
    import runpy

    sys.argv = [flag, *arguments]
    if flag == "-m":
        runpy.run_module(subject, run_name="__main__", alter_sys=True)
    else:
        exec(subject, {"__name__": "__main__"})


def skip_teardown(statuses):
    """To free every module takes longer than many commands."""
    if statuses and isinstance(statuses[0], int):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(statuses[0])


def serve(address):
    import atexit
    import tempfile
    import time

    # Registered first, so that it runs after the command's own handlers.
    statuses = []
    atexit.register(skip_teardown, statuses)
    import_everything()
    with next_caller(address) as link, link.makefile("rb") as request:
        streams = socket.recv_fds(link, 1, len(STREAMS))[1]
        (flag, subject, *arguments), environment, folder = marshal.load(request)
        if pid := os.fork():
            watch(pid, link)
    for number, stream in zip(STREAMS, streams, strict=True):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    time.tzset()
    try:
        run(flag, subject, arguments)
    except SystemExit as ending:
        statuses.append(ending.code)
        raise


if __name__ == "__main__":
    # It reads its environment from /proc, where a fork still shows the server's.
    if sys.argv[2:5] == ["-m", "compartbench", "trace"]:
        os.execv(sys.executable, [sys.executable, *sys.argv[2:]])
    if sys.argv[2:]:
        sys.exit(ask(sys.argv[1], sys.argv[2:]))
    # No child of the tests, since the tracer waits for every child of its process.
    if not os.fork():
        serve(sys.argv[1])
