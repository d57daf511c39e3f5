import subprocess

import pytest
from support import cli, report_json
from targets.loopback import Sshd
from targets.runs import manifest_of, rounds_of, run

from compartbench.errors import InputError
from compartbench.measure.instruments.pmcstat import add_up
from compartbench.mechanisms.model import load_mechanism
from compartbench.runner.doctor import diagnose
from compartbench.study.model import Study

STEPS = {
    "-revocation": "",
    "-revocation-c18n": "-revocation",
    "-revocation-sync": "-revocation",
    "-c18n": "",
    "-c18n-policy": "-c18n",
    "-c18n-syscall": "-c18n",
}
PARENTS = {"aarch64": None, "hybrid": "aarch64", "purecap": "hybrid", "benchmark": "purecap"}
PARENTS |= {abi + step: abi + up for abi in ("purecap", "benchmark") for step, up in STEPS.items()}


def problems(*names):
    found = diagnose(Study(), [load_mechanism(name) for name in names])
    return {info.name: problem for info, problem in found.mechanisms}


@pytest.mark.parametrize(("name", "parent"), PARENTS.items())
def test_each_step_changes_one_thing(name, parent):
    step = load_mechanism(name)
    assert step.parent == parent
    if parent:
        above = load_mechanism(parent)
        added = step.launch.env.items() - above.launch.env.items()
        assert len(added) + (step.build.flags != above.build.flags) == (
            3 if name == "purecap" else 1
        )
    assert (step.build.flags[0], step.build.link[0]) == ("-fPIE", "-pie")
    assert bool(step.timing_only) == ("benchmark" in name or "syscall" in name)


def test_the_whole_ladder_runs_over_ssh(cheribsd, tmp_path):
    (tmp_path / "policy").write_text("Version 1\n")
    options = ["-m", ",".join(PARENTS), "-e", "call", "--quick", "--out", tmp_path / "run"]
    options += ["--param", f"policy={tmp_path}/policy", "--target", "ssh://board"]
    with Sshd(cheribsd) as board:
        run("morello-ladder", *options, env=board.environment)
    records = [record for each in rounds_of(tmp_path / "run") for record in each["records"]]
    assert [record["proof"] for record in records] == ["in-process"] * 10 * (len(PARENTS) + 1)
    report = report_json(tmp_path / "run")
    cells = {cell["mechanism"]: cell for cell in report["cells"]}
    assert {name: cells[name]["parent"] for name in PARENTS} == PARENTS
    assert cells["benchmark-c18n-syscall"]["parent_ratio"] > 3
    remedies = {warning["code"]: warning["message"] for warning in report["warnings"]}
    assert "(WITNESS, INVARIANTS)" in remedies["debugging-kernel"]
    assert "mount -t procfs proc /proc" in remedies["no-procfs"]
    planned = manifest_of(tmp_path / "run")["cells"]
    counted = {cell["mechanism"]: cell["counts"] for cell in planned if cell["counts"]}
    assert counted == {n: {"crossings per operation": 1} for n in PARENTS if "c18n" in n}


@pytest.mark.parametrize(
    ("broken", "working", "caught", "evidence"),
    [
        ("c18n", "purecap", "purecap-c18n", "COMPARTMENT_STATS gave 'off'"),
        ("revocation", "purecap", "purecap-revocation", "revocation gave 'off'"),
        ("overhead", "purecap-c18n", "purecap-c18n-syscall", "faster than a system call"),
        ("benchmark", "purecap", "benchmark", "does not read LD_64CB_"),
    ],
)
def test_what_is_silently_off_is_caught(morello, broken, working, caught, evidence):
    morello.setenv("STANDIN_BROKEN", broken)
    found = problems(working, caught)
    assert found[working] is None
    assert evidence in found[caught]


@pytest.mark.parametrize(
    ("variable", "value", "working", "refused"),
    [
        ("STANDIN_ABI", "aarch64", ["purecap-c18n"], "riscv64"),
        ("STANDIN_ABI", "riscv64c", ["riscv64", "purecap"], "benchmark"),
        ("STANDIN_RELEASE", "23.11", ["purecap-c18n-syscall", "benchmark-c18n"], "riscv64"),
    ],
)
def test_flags_and_prefixes_follow_the_system(morello, variable, value, working, refused):
    morello.setenv(variable, value)
    assert [name for name, problem in problems(*working, refused).items() if problem] == [refused]


def test_a_users_binary_must_have_the_abi(morello, tmp_path):
    (tmp_path / "main.c").write_text("int main(void) { return 0; }\n")
    subprocess.run(["cc", "-o", "program", "main.c"], cwd=tmp_path, check=True)
    names = ("purecap", "purecap-c18n", "benchmark")
    options = [word for name in names for word in ("--binary", f"{name}=./program")]
    options += ["-m", ",".join(names), "--rounds", 1, "--out", "run", "--", "./program"]
    run(*options, cwd=tmp_path, status=1)
    assert (
        "not built for it: cheri-abi gave 'purecap'"
        in manifest_of(tmp_path / "run")["skipped"][0]["reason"]
    )
    (only,) = rounds_of(tmp_path / "run")
    assert {r["mechanism"] for r in only["records"]} == {"purecap", "control", "purecap-c18n"}


def test_pmcstat_counts_in_a_pass_of_its_own(morello, tmp_path):
    options = ["-m", "native", "-e", "startup", "--rounds", 1, "--out"]
    refused = run("--measure", "pmcstat=NO_SUCH", *options, tmp_path, status=1)
    assert "kldload hwpmc" in refused
    run("--measure", "pmcstat", *options, tmp_path)
    assert "| 1,234.00 | 2,468.00 |" in cli("report", tmp_path, "--format", "md").stdout
    with pytest.raises(ValueError, match="no table of 2 counts"):
        add_up("# p/A p/B\n 12\n", ["A", "B"])


def test_a_web_of_files_that_extend_each_other_is_refused(tmp_path):
    for level in range(12):
        (tmp_path / f"{level}.toml").write_text(f"extends = {[f'{level + 1}.toml'] * 9}\n")
    (tmp_path / "12.toml").touch()
    with pytest.raises(InputError, match="the file is empty"):
        load_mechanism(str(tmp_path / "0.toml"))
    (tmp_path / "12.toml").write_text('description = "the last"')
    with pytest.raises(InputError, match="more than 32 files"):
        load_mechanism(str(tmp_path / "0.toml"))
