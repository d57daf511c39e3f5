"""One real program, from `learn` to each consumer of an export."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import tomllib
from pathlib import Path

import pytest
from support import (
    COMPARTBENCH,
    cli,
    need,
    need_root,
    processes_naming,
    report_json,
    wait_until,
)

STACK = "bubblewrap+landlock+seccomp"
INPUT = 'in "$HOME" `it\'s` %i;'
ENVIRONMENT = os.environ | {"COPY_END": "1", "DEPLOY_TOKEN": "made-up"}
COPIED = "hello\n.\n"


def inside(project):
    return {"cwd": project, "env": ENVIRONMENT}


def output_of(project, *command):
    done = subprocess.run(command, capture_output=True, text=True, input="", **inside(project))
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    need("cc", "strace", "bwrap")
    folder = tmp_path_factory.mktemp("shipping") / "my $project 5%d"
    folder.mkdir()
    output_of(folder, "cc", "-o", "copier", Path(__file__).with_name("copier.c"))
    for name in (INPUT, "beside"):
        (folder / name).write_text("hello\n")
    said = cli("learn", "--out", "../p.toml", "--", "./copier", INPUT, **inside(folder)).stdout
    assert STACK in said and "no run took" in said and "warning" not in said
    return folder


@pytest.fixture
def exported(project, tmp_path):
    def export(format, name, *command):
        arguments = ["export", "../p.toml", "--as", format, "-o", tmp_path / name, "--", *command]
        assert "cannot express" in cli(*arguments, **inside(project)).stderr
        return tmp_path / name

    return export


def test_the_profile_is_the_least(project):
    profile = tomllib.loads((project / "../p.toml").read_text())
    assert [path for path in profile["read"] if path[0] != "/"] == [INPUT]
    assert (profile["write"], profile["run"]) == (["out %n"], ["copier"])
    assert not profile["network"] and not profile["programs"]
    assert "COPY_END" in profile["environment"] and "DEPLOY_TOKEN" not in profile["environment"]
    assert "openat" in profile["calls"] and "socket" not in profile["calls"]


def test_it_does_the_same_work_in_another_checkout(project, tmp_path):
    moved = shutil.copytree(project, tmp_path / "moved")
    options = ["--profile", project.parent / "p.toml", "--rounds", 1, "--out", tmp_path / "run"]
    options += ["--prepare", "rm -f out*", "-m", f"native,landlock,seccomp,{STACK}"]
    cli("run", *options, "--", "./copier", INPUT, **inside(moved))
    assert {cell["same_work"] for cell in report_json(tmp_path / "run")["cells"]} == {True}


@pytest.mark.parametrize(
    ("mechanism", "left"),
    [
        ("landlock", "socket call "),
        ("seccomp", "read write "),
        ("bubblewrap", "socket call "),
        (STACK, ""),
    ],
)
def test_what_each_mechanism_enforces(project, mechanism, left):
    options = ["-m", mechanism, "--profile", "../p.toml", "--", "./copier", INPUT, "try"]
    assert cli("exec", *options, **inside(project)).stdout == COPIED + left


def test_learning_again_adds_and_finds_a_hidden_variable(project, tmp_path):
    again = Path(shutil.copy(project / "../p.toml", tmp_path))
    again.write_text(f"# Reviewed.\n{again.read_text()}")
    (project / ".env").write_text("A=b\n")
    environment = {
        "PATH": os.environ["PATH"],
        "COPY_LOUDLY": "1",
        "DEPLOY_TOKEN": "x",
        "UNUSED": "",
    }
    arguments = ["learn", "--out", again, "-m", "landlock", "--", "./copier", ".env"]
    said = cli(*arguments, cwd=project, env=environment).stdout
    profile = tomllib.loads(again.read_text())
    assert {INPUT, ".env"} <= set(profile["read"]) and "# Reviewed." in again.read_text()
    assert {"COPY_LOUDLY", "COPY_END"} <= set(profile["environment"])
    assert not {"DEPLOY_TOKEN", "UNUSED"} & set(profile["environment"])
    assert "secrets: .env" in said


def test_a_command_that_fails_teaches_nothing(project, tmp_path):
    arguments = ["learn", "--out", tmp_path / "p", "--", "./copier", "absent"]
    assert "exit status 3" in cli(*arguments, status=1, **inside(project)).stderr
    assert not (tmp_path / "p").exists()


def test_the_bwrap_script(project, exported, tmp_path):
    script, moved = exported("bwrap", "sandbox"), shutil.copytree(project, tmp_path / "moved")
    (moved / "out %n").unlink()
    for shell in ("sh", "bash"):
        assert output_of(moved, shell, script, "./copier", INPUT, "try") == COPIED
    assert (moved / "out %n").read_text() == "hello\n"


def test_the_bwrap_script_hides_what_is_later_put_beside_an_output(tmp_path):
    need("bwrap", "cc")
    (tmp_path / "p.toml").write_text('create = "new"')
    cli("export", "p.toml", "--as", "bwrap", "-o", "box", cwd=tmp_path)
    (tmp_path / ".later on").write_text("hello")
    assert not output_of(tmp_path, "./box", "sh", "-c", "cat .later*; mkdir new")
    assert (tmp_path / "new").is_dir()


def test_runc_runs_the_configuration(project, exported, tmp_path):
    need("runc")
    exported("oci", "config.json", "./copier", INPUT, "try")
    (tmp_path / "rootfs").mkdir()
    runc = shutil.which("runc") or "/usr/sbin/runc"
    arguments = ["--root", tmp_path / "state", "run", "--bundle", tmp_path, f"export-{os.getpid()}"]
    assert output_of(project, runc, *arguments) == COPIED


def test_podman_takes_the_filter(project, exported, tmp_path, open_folder):
    need("podman", "runc")
    need_root()
    (tmp_path / "rootfs").mkdir()
    files = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], 1024)
    words = f"""podman --root {open_folder}/r --runroot {open_folder}/p --tmpdir {open_folder}/t
        --network-config-dir {open_folder}/n --storage-driver vfs --cgroup-manager cgroupfs
        --events-backend none --runtime runc run --rm --network none --cgroups no-conmon
        --cgroup-parent / --ulimit nofile={files} --ulimit nproc=1024 --env COPY_END --workdir /p
        --security-opt seccomp={exported("seccomp-json", "filter.json")}""".split()
    volumes = [f"--volume={p}:{p}:ro" for p in ("/usr", "/lib", "/lib64") if Path(p).exists()]
    rest = [f"--volume={project}:/p", "--rootfs", tmp_path / "rootfs", "./copier", INPUT, "try"]
    # As under the mechanism seccomp: a filter sees no paths.
    assert output_of(project, *words, *volumes, *rest) == COPIED + "read write "


def test_systemd_accepts_the_unit_and_reads_names_as_text(project, exported):
    need("systemd-analyze")
    unit = exported("systemd", "copier.service")
    checked = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (checked.returncode, "copier.service" in checked.stderr) == (0, False), checked.stderr
    verbose = ["env", "SYSTEMD_LOG_LEVEL=debug", "systemd-analyze", "verify", unit]
    parsed = output_of(project, *verbose)
    assert f"WorkingDirectory: {project}\n" in parsed
    assert f"{project}/{INPUT}:{project}/{INPUT}" in parsed
    assert '"$$HOME' in unit.read_text() and "made-up" not in unit.read_text()
    rating = ["systemd-analyze", "security", "--offline=true", "--json=short", "--threshold=25"]
    checks = json.loads(output_of(project, *rating, unit).splitlines()[0])
    assert next(each["set"] for each in checks if each["name"] == "PrivateNetwork=")


def test_exec_passes_input_signals_and_status_and_leaves_nothing(tmp_path):
    need("bwrap", "cc")
    script = 'trap "echo told; exit 7" TERM; head -n 1; sleep 600 & wait'
    for mechanism in ("bubblewrap", "seccomp"):
        command = [*COMPARTBENCH, "exec", "-m", mechanism, "--", "sh", "-c", script]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
            print("hello", file=process.stdin, flush=True)
            assert process.stdout.readline() == "hello\n"
            process.send_signal(signal.SIGTERM)
            assert (process.stdout.read(), process.wait()) == ("told\n", 7)
        wait_until(lambda: not processes_naming(tmp_path), seconds=30)


def test_the_printed_launch_line_runs_and_secrets_are_named(tmp_path):
    need("bwrap", "cc")
    (tmp_path / ".env").write_text("hello\n")
    options = ["-m", "native,bubblewrap", "--rounds", 1, "--allow-network", "--out", "run"]
    cli("run", *options, "--", "cat", ".env", **inside(tmp_path))
    report = cli("report", tmp_path / "run", "--format", "md").stdout
    assert "compartbench exec -m bubblewrap --allow-network -- cat .env" in report
    assert (
        output_of(tmp_path, "sh", "-c", re.search(r"(?m)^ */\S*bwrap .*", report)[0]) == "hello\n"
    )
    [message] = [
        w["message"] for w in report_json(tmp_path / "run")["warnings"] if "secret" in w["code"]
    ]
    assert ".env" in message and "DEPLOY_TOKEN" in message and "made-up" not in report


def test_a_script_whose_interpreter_lies_behind_a_link(open_folder):
    """It finds a library beside itself, which a mount in the link's place would break."""
    need("cc", "strace", "bwrap", "runc")
    for folder in ("bin", "kept"):
        (open_folder / folder).mkdir()
    (open_folder / "l.c").write_text('const char *word = "hello";')
    (open_folder / "m.c").write_text(
        "int puts(const char *); extern const char *word;\nint main(void) { puts(word); }"
    )
    output_of(open_folder, "cc", "-shared", "-fPIC", "-o", "kept/libword.so", "l.c")
    output_of(open_folder, "cc", "-o", "kept/say", "m.c", "-Lkept", "-lword", "-Wl,-rpath,$ORIGIN")
    (open_folder / "bin/say").symlink_to("../kept/say")
    (open_folder / "script").write_text(f"#!{open_folder}/bin/say\n")
    (open_folder / "script").chmod(0o755)
    cli("learn", "--out", "p.toml", "--", "./script", **inside(open_folder))
    cli("export", "p.toml", "--as", "oci", "-o", ".", **inside(open_folder))
    (open_folder / "rootfs").mkdir()
    runc = [shutil.which("runc") or "/usr/sbin/runc", "--root", "state", "run"]
    assert output_of(open_folder, *runc, f"linked-{os.getpid()}") == "hello\n"


def test_the_bwrap_script_passes_on_only_the_named_settings(tmp_path):
    need("bwrap", "cc")
    (tmp_path / "p.toml").write_text(
        'system_files = false\nrun = "/usr/bin/env"\nenvironment = ["TZ", "LANGUAGE"]'
    )
    cli("export", "p.toml", "--as", "bwrap", "-o", "box", cwd=tmp_path)
    said = output_of(tmp_path, "env", "-u", "LANGUAGE", "TZ=a $b *", "./box", "/usr/bin/env")
    assert sorted(said.splitlines()) == [f"PWD={tmp_path}", "TZ=a $b *"]
