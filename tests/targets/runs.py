"""Starts runs, and looks into their folders while they are being written."""

import json
import subprocess
import sys

from support import python

# The command line without its closing report, which takes longer than these runs.
_UNREPORTED = """from compartbench.cli import _running, main
_running.present = lambda run: None
main()"""


def start(*arguments, **options):
    command = [sys.executable, "-c", _UNREPORTED, *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


def finish(process, status=0):
    """Gives what it wrote to standard error."""
    errors = process.communicate(timeout=600)[1]
    assert process.returncode == status and "Traceback" not in errors, errors
    return errors


def run(*arguments, status=0, **options):
    """For a run that the test leaves alone until it ends."""
    command = [*python(**options), "-c", _UNREPORTED, "run", *map(str, arguments)]
    return finish(subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options), status)


def manifest_of(folder):
    return json.loads((folder / "manifest.json").read_text())


def warnings_of(folder):
    return {each["code"]: each["message"] for each in manifest_of(folder)["warnings"]}


def samples_under(mechanism, folder):
    records = [record for each in rounds_of(folder) for record in each["records"]]
    return sum(r["mechanism"] == mechanism and "status" not in r for r in records)


def rounds_of(folder):
    """Every whole line, so that a round which was stored twice shows twice."""
    path = folder / "samples.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]
