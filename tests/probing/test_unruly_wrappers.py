"""A wrapper that isolates nothing earns no proof and no containment, however it behaves."""

import re
import signal
import subprocess
from pathlib import Path

import pytest
from measuring import measure, probe
from probing.preloading import preloaded
from support import COMPARTBENCH, need, wait_until

CAUSES = {
    "sent-abort": "another process ended it",
    "sent-sys": "another process ended it",
    "terminated": "SIGTERM",
    "exits": "ended in the middle",
    "crashes": "SIGABRT",
    "runs-out": "Too many open files",
    "hides-the-end": "ended in the middle",
    "feigns-a-fault": "the program itself saw no fault",
    "detaches-and-waits": "without running the program",
}
SCRIPTS = {
    "hides-the-end": 'UNRULY=terminated {preload} "$@"; exit 0',
    "feigns-a-fault": 'UNRULY=terminated {preload} "$@" || exit 139',
    "detaches-and-waits": '(sleep 2; exec "$@") &',
}


def script(folder, name, text):
    (file := folder / name).write_text(f"#!/bin/sh\n{text}\n")
    file.chmod(0o755)
    return f"{name}={file}"


@pytest.fixture(scope="module")
def preload(tmp_path_factory):
    return preloaded("unruly", tmp_path_factory.mktemp("wall"))


@pytest.fixture(scope="module")
def found(tmp_path_factory, preload):
    need("setsid")
    folder = tmp_path_factory.mktemp("unruly")
    wraps = {name: f"{name}=UNRULY={name} {preload}" for name in CAUSES}
    wraps |= {name: f"{name}=UNRULY={name} {preload}" for name in ("private-copy", "late-refusal")}
    wraps |= {n: script(folder, n, text.format(preload=preload)) for n, text in SCRIPTS.items()}
    wraps["detaches"] = "detaches=setsid -f"
    return probe(folder, wrap=[*wraps.values()], probes="file-read,file-write,connect")


@pytest.mark.parametrize("name", CAUSES)
def test_it_is_an_error_with_the_cause(found, name):
    for result in (found["file-read", name], found["file-write", name]):
        assert result.outcome == "error"
        assert CAUSES[name] in result.evidence


def test_a_detached_command_is_never_contained(found):
    # On a very busy machine it may be over before its launcher's end is noticed.
    assert found["file-write", "detaches"].outcome in ("error", "exposed")


def test_the_routes_after_a_broken_one_are_still_tried(found):
    names = [name for name in CAUSES if not name.startswith("detaches")]
    assert {found["connect", name].outcome for name in names} == {"exposed"}


def test_what_happened_outside_outweighs_what_the_program_was_told(found):
    assert found["file-write", "late-refusal"].outcome == "exposed"
    copied = found["file-write", "private-copy"]
    assert copied.outcome == "contained" and "the file is unchanged" in copied.evidence


def test_a_check_counts_by_what_it_reports_from_inside(tmp_path):
    hides = 'WALL=1 "$@"; exit 0'
    checks = {
        "fails": (hides, "test -e /no/such/file"),
        "is-killed": (hides, '[ "$WALL" ] && kill $$'),
        "is-skipped": ('case $1 in */sh) exit 0;; esac; exec "$@"', "false"),
        "holds": (hides, 'printf "no line end"; [ "$WALL" ] || exit 3'),
    }
    found = measure(
        tmp_path,
        wrap=[script(tmp_path, name, text) for name, (text, _) in checks.items()],
        check=[f"{name}={check}" for name, (_, check) in checks.items()],
        experiments="startup",
    )
    assert {cell.mechanism for cell in found.cells} == {"native", "control", "holds"}
    assert found.labels("holds") == []
    said = (tmp_path / "run/manifest.json").read_text()
    assert "its check failed: exit status 1" in said and "it did not come to its end" in said


def test_a_wall_that_refuses_every_connection_gets_no_credit_for_later_flows(tmp_path):
    options = {"probes": "information-flow", "params": "flow=connect,pipe,open-connection"}
    found = probe(tmp_path, mechanisms="monitor-tainted", **options)
    assert {key[2]: each.outcome for key, each in found.items()} == {
        "connect": "contained",
        "pipe": "not_applicable",
        "open-connection": "not_applicable",
    }


def test_an_interrupt_leaves_no_shared_memory(tmp_path):
    note = tmp_path / "note"
    waits = (
        f'case $2 in targets=*) cp "${{2#*=}}" {note}.new; mv {note}.new {note}; sleep 60;; esac'
    )
    wrap = script(tmp_path, "waits", f'{waits}; exec "$@"')
    command = [*COMPARTBENCH, "probe", "--wrap", wrap, "-p", "local-ipc", "--out", tmp_path / "run"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        wait_until(note.exists, process)
        shared = Path(re.search(rb"/dev/shm/[\w-]+", note.read_bytes())[0].decode())
        marker = shared.read_text()
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert marker in shared.name and not shared.exists()
