"""A user's command from the command line to the report: its options, grants and remedies."""

import shlex
import subprocess

import pytest
from measuring import measure
from support import cli, need, report_json

from compartbench.errors import InputError
from compartbench.study.options import Options


def test_input_prepare_exit_and_shell_work_together(tmp_path):
    (tmp_path / "numbers").write_text("1\n2\n3\n")
    (tmp_path / "seen").mkdir()
    line = "{ wc -l; cat seen/token; } >> seen/runs && rm seen/token && exit 3"
    options = ["--input", "numbers", "--prepare", "echo ready > seen/token", "--expect-exit", 3]
    options += ["--allow-write", "seen", "--rounds", 1, "--out", "run", "--shell"]
    said = cli("run", "-m", "native,landlock", *options, "--", line, cwd=tmp_path)
    assert set((tmp_path / "seen/runs").read_text().split()) == {"3", "ready"}
    assert "The same work as under native: landlock." in said.stdout


def test_other_work_has_no_ratio_and_its_remedy_mends_it(tmp_path):
    need("strace", "bwrap")
    project = tmp_path / "project"
    project.mkdir()
    (tmp_path / "<b>it's").write_text("second\n")
    (tmp_path / "second").touch()
    run = ["run", "-m", "native,bubblewrap+landlock", "--rounds", 1]
    # Only once it has the first file does it ask for the second, and for a terminal.
    line = 'cat "../$(cat "../<b>it\'s")" && script -qc true /dev/null; true'
    command = ["--shell", "--", line]
    said = cli(*run, "--out", "../before", *command, cwd=project, input="unread")
    assert "other work" in said.stdout
    assert "standard input is not passed on" in said.stderr
    assert "<b>it" not in (tmp_path / "before/report.html").read_text()
    cell = next(c for c in report_json(tmp_path / "before")["cells"] if "+" in c["mechanism"])
    assert (cell["same_work"], cell["ratio"]) == (False, None)

    remedy = [word for each in cell["differences"] for word in shlex.split(each["remedy"])]
    said = cli(*run, "--out", "../after", *remedy, *command, cwd=project)
    assert all(cell["same_work"] for cell in report_json(tmp_path / "after")["cells"])
    assert "+ landlock" in said.stdout


def test_a_script_gets_its_linked_environment_and_the_callers_preload(tmp_path, monkeypatch):
    need("strace", "bwrap")
    kept = tmp_path / "store/kept"
    subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", kept], check=True)
    (next(kept.glob("lib/*/site-packages")) / "mine.py").touch()
    (tmp_path / "project/inner").mkdir(parents=True)
    (tmp_path / "project/venv").symlink_to("../store/kept")
    script = tmp_path / "project/inner/job"
    checks = "import mine; assert 'libmine' in open('/proc/self/maps').read()"
    script.write_text(f"#!/usr/bin/env python\n{checks}\n")
    script.chmod(0o755)
    library = tmp_path / "libmine.so"
    subprocess.run(["cc", "-shared", "-xc", "/dev/null", "-o", library], check=True)
    monkeypatch.setenv("LD_PRELOAD", str(library))
    monkeypatch.setenv("PATH", f"{tmp_path}/project/venv/bin", prepend=":")
    monkeypatch.chdir(tmp_path / "project/inner")
    walls = ["landlock", "bubblewrap", "trampoline"]
    found = measure(tmp_path, mechanisms=["native", *walls], command=["./job"])
    same = {cell.mechanism: cell.same_work for cell in found.cells}
    assert [same[name] for name in walls] == [True] * 3


def test_an_input_must_be_a_file_that_can_be_read_again(tmp_path):
    with pytest.raises(InputError, match="no regular file"):
        measure(tmp_path, mechanisms="native", command=["cat"], input=str(tmp_path))


def test_a_32_bit_program_is_skipped_by_a_filter_that_cannot_take_it(tmp_path):
    program = tmp_path / "old"
    program.write_bytes(b"\x7fELF\x01" + bytes(60))
    found = measure(tmp_path, mechanisms="seccomp", command=[str(program)])
    assert "32-bit" in found.manifest.skipped[0].reason


@pytest.mark.parametrize("option", ["input", "prepare", "serve"])
def test_an_option_for_a_command_needs_one(option):
    with pytest.raises(InputError, match=f"--{option} needs your command"):
        Options(**{option: "x"}).to_study()
