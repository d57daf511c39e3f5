"""`--isolate` as users type it: with run, exec, trace and policy."""

import re

import pytest
from measuring import act_as, measure
from support import cli, need, report_json

from compartbench.errors import InputError
from compartbench.results.crossings import read_trace
from compartbench.study.options import Options
from compartbench.study.plan import make_plan

WALL = "library-process"
TEXT = "".join(f"{number}\n" for number in range(40_000))


@pytest.fixture
def folder(tmp_path):
    need("pigz")
    (tmp_path / "text").write_text(TEXT)
    return tmp_path


def test_run_gives_the_cost_the_counts_and_the_containment(folder):
    walls = ["-m", f"native,{WALL}", "--isolate", "libz,libbz2", "-p", "library-read"]
    done = cli("run", *walls, "--rounds", 2, "--out", "r", "--", "pigz", "-c", "text", cwd=folder)
    assert "libbz2 was never loaded or called" in done.stderr
    assert re.search(r"Measured +Predicted +CHERI \(published\)", done.stdout)
    report = report_json(folder / "r")
    (wall,) = report["walls"]
    zlib, unused = wall["libraries"]
    assert zlib["called_by"] == ["pigz"] and unused["calls"] == 0
    # Once for the checksum, and once to be compressed.
    assert 2 * len(TEXT) < zlib["bytes"] < 4 * len(TEXT)
    assert zlib["predicted"] is not None and wall["measured_overhead"] is not None
    assert {c["same_work"] for c in report["cells"] if c["mechanism"] == WALL} == {True}
    outcomes = {each["mechanism"]: each["outcome"] for each in report["probes"]}
    assert outcomes == {"native": "exposed", WALL: "contained"}


def test_exec_passes_output_and_status_through_and_names_an_idle_library(folder):
    script = "pigz -c text | pigz -d; exit 3"
    walls = ["-m", WALL, "--isolate", "libz.so.1,libbz2"]
    done = cli("exec", *walls, "--", "sh", "-c", script, cwd=folder, status=3)
    assert done.stdout == TEXT
    assert done.stderr == "compartbench: libbz2 was never loaded or called.\n"


def test_it_works_for_an_ordinary_user(open_folder, tmp_path, monkeypatch):
    need("pigz")
    (open_folder / "text").write_text(TEXT)
    monkeypatch.chdir(open_folder)
    act_as("user", monkeypatch)
    command = ["pigz", "-c", "text"]
    # With no study, --isolate would also run its probes.
    (open_folder / "s.toml").write_text(f'mechanisms = ["native", "{WALL}"]')
    options = {"study": "s.toml", "isolate": ["libz"]}
    found = measure(tmp_path, command=command, **options)
    assert found.manifest.host["User id"] != "0"
    (walled,) = [cell for cell in found.manifest.cells if cell.mechanism == WALL]
    assert walled.libraries[0].bytes > len(TEXT) and not found.failures
    assert found.mechanisms[WALL].verified


def test_isolate_needs_a_mechanism_that_can():
    options = Options(mechanisms=["native", "seccomp"], isolate=["libz"], command=["true"])
    with pytest.raises(InputError, match=f"add {WALL} or"):
        make_plan(options.to_study())


def test_isolate_alone_chooses_the_mechanisms_and_the_probes():
    plan = make_plan(Options(isolate=["zlib"], command=["true"]).to_study())
    assert [each.name for each in plan.mechanisms if each.is_drop_in] == [WALL, f"{WALL}-spin"]
    assert "library-crash" in {point.workload.name for point in plan.probes}


def test_policy_prices_each_wall_alone_with_its_bytes(folder):
    cli("trace", "--out", "t", "--", "pigz", "-k", "text", cwd=folder)
    packed = (folder / "text.gz").stat().st_size
    counted = read_trace(folder / "t").bytes["libz.so.1"]
    assert 2 * len(TEXT) + 0.9 * packed < counted < 3 * len(TEXT) + packed
    said = cli("policy", "t", "--isolate", "libz", "--cost", "2us", cwd=folder).stderr
    assert re.search(r"libz\.so\.1 +\d+ +[\d.]+ KiB +\+[\d.]+%", said)
