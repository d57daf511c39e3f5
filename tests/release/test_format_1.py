"""What earlier releases stored and offered. NAME.json is from their report on the folder NAME.

`turns` is from 0.2.0, and the rest from the first release.
"""

import inspect
import json
import shutil
from pathlib import Path

import pytest
import typer
from support import cli, report_json

import compartbench
from compartbench.cli import _application
from compartbench.definitions import PACKAGE

STORED = Path(__file__).parent / "format-1"


# These follow from the rules of the release that reports, and are not stored.
JUDGED = {"verdict", "parent_verdict", "detectable", "parent_detectable"}


def holds(now, then):
    """Whether all that was there still is. Fields may have been added."""
    if isinstance(then, dict):
        return then.keys() <= now.keys() and all(
            holds(now[k], then[k]) for k in then.keys() - JUDGED
        )
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == (pytest.approx(then) if isinstance(then, float) else then)


@pytest.mark.parametrize("name", ["run", "command", "import", "trace", "assessment", "turns"])
def test_a_folder_opens_whole(name, monkeypatch):
    monkeypatch.chdir(STORED)
    then, now = json.loads((STORED / f"{name}.json").read_text()), report_json(name)
    for key, value in then.items():
        assert holds(now[key], value), key
    for before, cell in zip(then.get("cells", ()), now["cells"], strict=True):
        if cell["headline"] and before["verdict"] != "unsure":
            assert cell["verdict"] == before["verdict"]


@pytest.fixture(scope="module")
def this_host(tmp_path_factory):
    out = tmp_path_factory.mktemp("host") / "run"
    cli("run", "-m", "native", "-e", "startup", "--rounds", 1, "--out", out)
    return json.loads((out / "manifest.json").read_text())["host"]


def moved_here(name, folder, host):
    """A run goes on only where it began, so the copy claims to have begun on this machine."""
    shutil.copytree(STORED / name, folder)
    manifest = json.loads((folder / "manifest.json").read_text())
    if manifest["host"]["Compiler"] != host["Compiler"]:
        manifest["binaries"] = {}
    # The system's programs change with each update.
    manifest["binaries"] = {p: h for p, h in manifest["binaries"].items() if p.startswith("bin/")}
    (folder / "manifest.json").write_text(json.dumps(manifest | {"host": host}))
    return folder


@pytest.mark.parametrize("name", ["run", "command", "turns"])
def test_a_run_resumes(name, this_host, tmp_path):
    folder = moved_here(name, tmp_path / name, this_host)
    cli("run", "--resume", "--out", folder, "--rounds", 12)
    for file in ("samples.jsonl", "probes.jsonl"):
        if (STORED / name / file).exists():
            assert (folder / file).read_text().startswith((STORED / name / file).read_text())
    assert {cell["n"] for cell in report_json(folder)["cells"]} == {12}


def test_a_stored_run_compares_with_a_new_one(tmp_path):
    cli(
        *("run", "-m", "native,seccomp,no-dump", "-e", "startup,call", "-p", "file-read,connect"),
        *("--param", "size=0", "--rounds", 10, "--out", tmp_path / "new"),
    )
    done = cli(
        "compare", STORED / "run", tmp_path / "new", "--fail-over", "900%", "--format", "json"
    )
    gate = json.loads(done.stdout)
    assert gate["passed"] and len(gate["cells"]) == 6 and gate["only_old"] == []


def test_every_flag_is_still_taken():
    commands = typer.main.get_command(_application()).commands
    for name, flags in json.loads((STORED / "flags.json").read_text()).items():
        assert set(flags) <= {flag for each in commands[name].params for flag in each.opts}


def test_the_python_names_and_headers_are_still_there():
    assert {"load", "load_summary", "load_probes", "InputError", "MeasurementError"} <= {
        name for name in dir(compartbench) if callable(getattr(compartbench, name))
    }
    assert issubclass(compartbench.InputError, compartbench.CompartbenchError)
    arguments = "study out mechanisms experiments probes wrap params command target rounds budget"
    expected = {*arguments.split(), "seed", "quick", "resume"}
    assert expected <= set(inspect.signature(compartbench.run).parameters)
    assert {"compartbench.h", "probe.h"} <= {p.name for p in PACKAGE.glob("native/harness/*")}
