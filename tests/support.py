"""What the tests share: the command line, and programs that a machine may lack."""

import atexit
import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
COMPARTBENCH = [sys.executable, "-m", "compartbench"]
# Python and its libraries read these as they load, so a warm Python would miss a change.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "MPL")
_FIRST_ENVIRONMENT = dict(os.environ)


def lacking(reason):
    """Skips on a user's machine. CI has everything, so there it fails."""
    if os.environ.get("CI"):
        pytest.fail(f"CI must provide this: {reason}")
    pytest.skip(reason)


def need(*programs):
    for program in programs:
        if not shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin:/sbin"):
            lacking(f"{program} is not installed")


def need_root():
    if os.geteuid() != 0:
        lacking("needs root")


@functools.cache
def _warm_python():
    folder = tempfile.mkdtemp(prefix="warm-", dir="/tmp")
    arguments = [str(ROOT / "tests/warm_python.py"), f"{folder}/socket"]
    server = subprocess.Popen(
        [sys.executable, "-P", *arguments],
        env=_FIRST_ENVIRONMENT | {"OPENBLAS_NUM_THREADS": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    atexit.register(shutil.rmtree, folder)
    atexit.register(server.communicate)
    said = []
    while (line := server.stdout.readline()) != b"ready\n":
        assert line, b"".join(said).decode()
        said.append(line)
    server.wait()
    return [sys.executable, "-IS", *arguments]


def python(env=None, cwd=None, input=None, **other_options):
    """The quickest Python for `-m` or `-c` that honours these options of `subprocess.run`."""
    changed = (env or os.environ).items() ^ _FIRST_ENVIRONMENT.items()
    if other_options or any(name.startswith(_READ_AT_START) for name, _ in changed):
        return [sys.executable]
    return _warm_python()


def cli(*arguments, status=0, **options):
    """Runs compartbench, and checks its exit status and that it gave no traceback."""
    command = [*python(**options), "-m", "compartbench", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def report_json(*folders):
    return json.loads(cli("report", *folders, "--format", "json").stdout)


def processes_naming(text):
    """The command lines of live processes that hold `text`, or that work in such a directory."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            line = (process / "cmdline").read_bytes().replace(b"\0", b" ").decode(errors="replace")
            if line and str(text) in f"{line} {(process / 'cwd').readlink()}":
                found.append(line)
        except OSError:
            continue
    return found


def wait_until(condition, process=None, seconds=300):
    """Returns the condition's first true value, which must come while `process` runs."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert not process or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.02)
    return value


def pdflatex(folder, name, body=None):
    """The compiled text, or None and the log."""
    need("pdflatex", "pdftotext")
    if body:
        preamble = r"\documentclass{article}\usepackage{array,booktabs,graphicx}\begin{document}"
        (folder / f"{name}.tex").write_text(preamble + body + r"\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", name]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        return None, done.stdout
    command = ["pdftotext", "-layout", f"{name}.pdf", "-"]
    return subprocess.check_output(command, cwd=folder, text=True), done.stdout
