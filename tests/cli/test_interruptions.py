"""Ctrl-C, SIGKILL and a full disk. No process or temporary file stays, and no file is harmed."""

import os
import random
import shlex
import signal
import socket
import subprocess
import time

import pytest
from support import COMPARTBENCH, cli, need, need_root, processes_naming, report_json, wait_until

EARLIER = {"data": "some text\n", "p.toml": "# Mine.\nread = []\n", "earlier": "mine\n"}
# One child stays in the command's group, and one leaves it.
FAMILY = "sh -c 'sleep 901 & setsid sleep 901 & sleep 902'"
SERVER = "/usr/bin/python3 -m http.server -b 127.0.0.1 {port}"
COMMANDS = {
    "learn": f"learn -o p.toml -- {FAMILY}",
    "exec": f"exec -m landlock -- {FAMILY}",
    "trace": f"trace --out run -- {FAMILY}",
    "serve": f"run -m native --out run --serve http://127.0.0.1:{{port}}/earlier -- {SERVER}",
    "isolate": "exec -m library-process --isolate liblzma -- xz -0 -c /dev/zero",
    "export": "export p.toml --as seccomp-json -o earlier",
    "describe": "describe libz --header /usr/include/zlib.h -o earlier",
}


@pytest.fixture
def project(open_folder, monkeypatch):
    for name in ("project", "tmp"):
        (open_folder / name).mkdir()
    for name, text in EARLIER.items():
        (open_folder / "project" / name).write_text(text)
    monkeypatch.setenv("TMPDIR", str(open_folder / "tmp"))
    return open_folder / "project"


def words(name):
    with socket.create_server(("127.0.0.1", 0)) as free:
        return [*COMPARTBENCH, *shlex.split(COMMANDS[name].format(port=free.getsockname()[1]))]


def is_running(start, project):
    return any(line.startswith(start) for line in processes_naming(project.parent))


def assert_nothing_is_left(project):
    wait_until(lambda: not processes_naming(project.parent), seconds=60)
    assert not list((project.parent / "tmp").glob("compartbench-*"))
    files = {path.name: path.read_text() for path in project.iterdir() if path.is_file()}
    assert files == EARLIER
    assert (project / "run/manifest.json").exists() or not any(project.glob("run/*"))


@pytest.mark.parametrize(
    ("name", "awaited", "send", "ending"),
    [
        ("learn", "sleep 902", os.kill, signal.SIGKILL),
        ("exec", "sleep 902", os.killpg, signal.SIGINT),
        ("exec", "sleep 902", os.killpg, signal.SIGKILL),
        ("isolate", "/usr/bin/xz", os.kill, signal.SIGKILL),
        ("trace", "sleep 902", os.kill, signal.SIGKILL),
        ("serve", "/usr/bin/python3 -m http", os.killpg, signal.SIGINT),
    ],
)
def test_an_interruption_leaves_nothing(project, name, awaited, send, ending):
    need("strace", "xz")
    quiet = subprocess.DEVNULL
    options = {"stdin": quiet, "stdout": quiet, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(words(name), cwd=project, start_new_session=True, **options) as process:
        try:
            wait_until(lambda: is_running(awaited, project), process, 120)
            time.sleep(random.Random(f"{name} {ending}").uniform(0, 0.1))
        finally:
            send(process.pid, ending)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode in (-ending, 128 + ending)
    assert_nothing_is_left(project)


def test_a_kill_leaves_no_output_that_was_made_empty(project):
    (profile := project.parent / "writes.toml").write_text('write = ["new/deep/out", "logs/"]')
    command = [*COMPARTBENCH, "exec", "-m", "landlock", "--profile", profile, "--", "sleep", "904"]
    with subprocess.Popen(command, cwd=project) as process:
        wait_until((project / "new/deep/out").exists, process)
        process.kill()
    assert_nothing_is_left(project)
    assert {path.name for path in project.iterdir()} == set(EARLIER)


def test_an_output_that_was_made_empty_is_not_taken_for_up_to_date(project):
    need("make", "bwrap")
    (project / "Makefile").write_text("copy: data\n\tcat data >copy\n")
    (project / "p.toml").write_text('read = ["Makefile", "data"]\nwrite = ["copy"]')
    cli("exec", "-m", "bubblewrap", "--profile", "p.toml", "--", "make", cwd=project)
    assert (project / "copy").read_text() == EARLIER["data"]
    (project / "copy").unlink()
    cli("export", "p.toml", "--as", "bwrap", "-o", "wall", "--", "make", cwd=project)
    subprocess.run(["./wall", "make"], cwd=project, check=True)
    assert (project / "copy").read_text() == EARLIER["data"]


def test_a_kill_while_preparing_ends_the_compiler(project, monkeypatch):
    monkeypatch.setenv("CC", "sleep 903; :")
    with subprocess.Popen(words("exec"), cwd=project) as process:
        wait_until(lambda: is_running("sleep 903", project), process)
        process.kill()
    assert_nothing_is_left(project)


def on_a_full_disk(folder, room, name, project):
    """`folder` keeps its files, on a disk that only this command sees. Gives what it said."""
    need_root()
    script = """
        exec 3< "$1"; mount -t tmpfs -o size=8m full "$1" && cp -a /proc/self/fd/3/. "$1" || exit
        cat /dev/zero > "$1/.filler" 2>&-; truncate -s "-$2" "$1/.filler"
        folder=$1; shift 2; cd "$PWD"; "$@"; echo "status $?"
        rm "$folder/.filler"; diff -r /proc/self/fd/3/ "$folder"
    """
    command = [
        word.replace("sleep 90", "true ").replace("/dev/zero", "data") for word in words(name)
    ]
    arguments = ["unshare", "--mount", "sh", "-c", script, "sh", folder, room, *command]
    done = subprocess.run(arguments, cwd=project, capture_output=True, text=True)
    assert done.stdout in ("status 1\n", "status 2\n"), done.stdout + done.stderr
    assert_nothing_is_left(project)
    return done.stderr.splitlines()[-1]


@pytest.mark.parametrize("name", ["export", "describe", "learn", "serve"])
def test_a_full_disk_harms_no_earlier_file(project, name):
    assert "No space left on device" in on_a_full_disk(project, "0", name, project)


@pytest.mark.parametrize(
    ("name", "room"), [("exec", "0"), ("isolate", "1000K"), ("trace", "600K"), ("serve", "600K")]
)
def test_a_full_tmpdir_is_named(project, name, room):
    said = on_a_full_disk(project.parent / "tmp", room, name, project)
    assert said.endswith("is full. Make room, or set TMPDIR.")


def test_a_disk_that_fills_during_turns_leaves_the_rounds_run_apart(project):
    need_root()
    small_disk = 'mount -t tmpfs -o size=32m full "$TMPDIR" && "$@" && ls -A "$TMPDIR" > ../left'
    fill = 'case $TMPDIR in */scratch-*) head -c 64M /dev/zero > "$TMPDIR/filler"; esac'
    options = ["-m", "native", "--schedule", "turns", "--rounds", "3", "--out", "run"]
    command = [*COMPARTBENCH, "run", *options, "--", "sh", "-c", fill]
    subprocess.run(
        ["unshare", "--mount", "sh", "-c", small_disk, "sh", *command], cwd=project, check=True
    )
    assert (project.parent / "left").read_text() == ""
    report = report_json(project / "run")
    assert {(cell["n"], cell["schedule"]) for cell in report["cells"]} == {(3, "apart")}
    assert any("failed in turns" in each["message"] for each in report["warnings"])
    assert_nothing_is_left(project)
