import json
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from compiler_cache import path_without_cache
from measuring import codes, measure
from support import COMPARTBENCH, ROOT, cli, processes_naming, report_json, wait_until

from compartbench.analysis.summary import analyse
from compartbench.cli._parsing import parse_options
from compartbench.errors import InputError, MeasurementError
from compartbench.results.folder import SAMPLES, RunWriter
from compartbench.results.model import Manifest, Round
from compartbench.results.run import open_run
from compartbench.runner.stages import run_study


def rounds_in(folder):
    return [each.round for each in open_run(folder).rounds()]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_an_ended_run_leaves_nothing_and_resumes(ending, tmp_path):
    out, temporary = tmp_path / "run", tmp_path / "tmp"
    temporary.mkdir()
    arguments = ["run", "-m", "native,seccomp", "-e", "call", "--param", "size=0", "--out", out]
    with subprocess.Popen(
        [*COMPARTBENCH, *arguments, "--rounds", "5000"],
        env=os.environ | {"TMPDIR": str(temporary)},
        stderr=subprocess.PIPE,
    ) as process:
        wait_until(lambda: (out / SAMPLES).exists() and len(rounds_in(out)) >= 3)
        process.send_signal(ending)
        said = process.communicate()[1].decode()
    wait_until(lambda: not any(temporary.iterdir()) and not processes_naming(temporary))
    if ending == signal.SIGINT:
        assert process.returncode == 130 and "--resume" in said and "Traceback" not in said
    before, calibration = (out / SAMPLES).read_bytes(), open_run(out).manifest.cells
    wanted = len(rounds_in(out)) + 3
    with (out / SAMPLES).open("a") as file:
        file.write('{"round": 99, "rec')
    cli("run", "--resume", "--out", out, "--rounds", wanted)
    assert rounds_in(out) == list(range(1, wanted + 1))
    assert (out / SAMPLES).read_bytes().startswith(before.rpartition(b"\n")[0])
    assert open_run(out).manifest.cells == calibration


def test_a_compilers_temporary_files_go_with_the_workspace(tmp_path, monkeypatch):
    compiler, temporary = tmp_path / "littering-cc", tmp_path / "tmp"
    littering = f'case " $* " in *" -o "*) mktemp >>{tmp_path}/litter;; esac'
    compiler.write_text(f'#!/bin/sh\n{littering}\nexec cc "$@"\n')
    compiler.chmod(0o755)
    temporary.mkdir()
    monkeypatch.setenv("CC", str(compiler))
    monkeypatch.setenv("TMPDIR", str(temporary))
    cli("run", "-m", "native", "-e", "call", "--quick", "--rounds", 1, "--out", tmp_path / "run")
    litter = (tmp_path / "litter").read_text().split()
    assert len(litter) > 1 and [path for path in litter if Path(path).exists()] == []


def test_resume_takes_a_larger_budget_but_no_other_host_or_workload(tmp_path):
    sorting = shutil.copytree(ROOT / "examples" / "sorting", tmp_path / "sorting")
    study = parse_options(
        mechanisms=["native"], experiments=[str(sorting)], quick=True, budget="1ms"
    ).to_study()
    out = tmp_path / "run"
    assert run_study(study, out).manifest.stopped == "budget"
    assert len(rounds_in(out)) == 10
    with pytest.raises(InputError, match="never overwritten"):
        run_study(study, out)
    run_study(study.changed(budget="1h", rounds=12), out, resuming=True)
    assert len(rounds_in(out)) == 12
    with pytest.raises(InputError, match=r"differs .* in 'params'"):
        run_study(study.changed(params={"count": 5}), out, resuming=True)
    source = sorting / "sorting.c"
    source.write_text(source.read_text().replace("count / 2", "count / 3"))
    with pytest.raises(InputError, match=r"binary .* has changed"):
        run_study(study, out, resuming=True)
    manifest = json.loads((out / "manifest.json").read_text())
    manifest["host"]["Processor"] = "another"
    (out / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="another host: 'Processor'"):
        run_study(study, out, resuming=True)
    assert len(rounds_in(out)) == 12


def test_a_full_disk_loses_only_the_round_in_flight(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with RunWriter(tmp_path) as writer:
        writer.write_manifest(Manifest(created="2026-01-01", mechanisms=[]))
        writer.append(SAMPLES, Round(round=1, records=[]))
        resource.setrlimit(
            resource.RLIMIT_FSIZE, ((tmp_path / SAMPLES).stat().st_size + 5, limits[1])
        )
        try:
            with pytest.raises(MeasurementError, match="--resume"):
                writer.append(SAMPLES, Round(round=2, records=[]))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    with RunWriter(tmp_path, resume=True) as writer:
        writer.append(SAMPLES, Round(round=2, records=[]))
    assert [json.loads(line)["round"] for line in (tmp_path / SAMPLES).open()] == [1, 2]


def test_the_manifest_says_what_ran_and_the_seed_fixes_the_order(tmp_path, monkeypatch):
    # The cache would make any two builds alike.
    monkeypatch.setenv("PATH", path_without_cache())
    options = {"mechanisms": "native,seccomp,landlock", "experiments": "startup", "rounds": 6}
    runs = [measure(tmp_path / name, seed=7, **options).run for name in "ab"]
    first, second = (
        [tuple(r.mechanism for r in each.records) for each in run.rounds()] for run in runs
    )
    assert first == second and len(set(first)) > 1
    manifest = runs[0].manifest
    assert manifest.binaries == runs[1].manifest.binaries
    assert {len(value) for value in manifest.binaries.values()} == {64}
    assert "-O2" in manifest.mechanisms[0].compiler
    assert {fact.name: fact.command for fact in manifest.facts}["Kernel"] == "uname -r"


def test_a_run_of_format_1_opens_whole():
    folder = ROOT / "tests/results/format-1"
    expected = json.loads((folder / "expected.json").read_text())
    report = report_json(folder)
    for name in ("cells", "probes", "skipped"):
        assert len(report[name]) == len(expected[name]) > 0
        for now, then in zip(report[name], expected[name], strict=True):
            for key, value in then.items():
                numeric = isinstance(value, float) or (key == "ratio_ci" and value)
                assert now[key] == (pytest.approx(value) if numeric else value)


def test_a_folder_that_is_being_written_is_not_shared(tmp_path):
    with RunWriter(tmp_path / "run"), pytest.raises(InputError, match="in use"):
        RunWriter(tmp_path / "run", resume=True)


def test_damage_is_pointed_out(tmp_path):
    out = measure(tmp_path, mechanisms="native", experiments="startup", rounds=3).run.folder
    lines = (out / SAMPLES).read_text().splitlines(keepends=True)
    (out / SAMPLES).write_text(lines[0])
    assert "damaged" in codes(analyse(open_run(out)))
    first = json.loads(lines[0])
    for change, message in (
        ({"records": first["records"] * 2}, "twice"),
        ({"round": 10**30}, "line 1"),
    ):
        (out / SAMPLES).write_text(json.dumps(first | change) + "\n")
        with pytest.raises(InputError, match=message):
            analyse(open_run(out))
