"""Real OP-TEE under QEMU. The tests share one cache, which starts empty, and run in this order."""

import http.server
import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

import pytest
from support import COMPARTBENCH, ROOT, cli, need, processes_naming, report_json, wait_until

from compartbench.errors import MeasurementError
from compartbench.experiments.kinds import load_experiment
from compartbench.interfaces.functions import header
from compartbench.probes.model import load_probe
from compartbench.results.run import open_run
from compartbench.study.model import load_study
from compartbench.targets.optee import image, machine
from compartbench.targets.optee.image import QEMU, TO_BUILD, TO_RUN
from compartbench.targets.qemu import archive
from compartbench.targets.workspace import NATIVE

SHORT = ("run", "-m", "native,optee", "--rounds", 1)
CALL = ("-e", "call", "--param", "size=0")
STORED = "/var/lib/optee-client/data/tee"
IN_GUEST = ("--target", "optee-qemu")


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    need(*TO_RUN, *TO_BUILD)
    folder = tmp_path_factory.mktemp("a cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder))
        yield folder
    assert not processes_naming(folder)
    shutil.rmtree(folder)


@contextmanager
def mirror_that_spoils(suffix):
    """Sends apt on to the real mirror, except for the files that it answers with rubbish."""
    real = archive.mirror().rstrip("/")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            spoiled = self.path.endswith(suffix)
            self.send_response(200 if spoiled else 302)
            self.send_header("Location", real + self.path)
            self.end_headers()
            self.wfile.write(b"rubbish" * spoiled)

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever).start()
        try:
            yield os.environ | {archive.MIRROR_VARIABLE: f"http://127.0.0.1:{server.server_port}"}
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("suffix", "cause"), [("Release", "cannot read the index"), (".deb", "cannot download")]
)
def test_a_broken_download_names_its_cause(cache, tmp_path, suffix, cause):
    with mirror_that_spoils(suffix) as environment:
        said = cli(*SHORT, *CALL, *IN_GUEST, "--out", tmp_path, env=environment, status=1).stderr
    assert cause in said
    assert "E: " in said
    assert not list(cache.glob("compartbench/*.building*"))


@pytest.fixture(scope="module")
def study(cache, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    # Each switch of worlds stops all of QEMU's cores, so one core is the quickest.
    guest = ("--target", "optee-qemu?cores=1")
    cli("run", "trustzone", *guest, "--quick", "--rounds", 1, "--out", folder)
    assert not processes_naming(cache)
    return folder


def test_the_next_try_gives_the_whole_report(study):
    report = report_json(study)
    inside = {
        (c["experiment"], c["metric"]): c for c in report["cells"] if c["mechanism"] == "optee"
    }
    wanted = {"call", "world-switch", "library-load", "memory-access", "storage", "primes"}
    assert {experiment for experiment, _ in inside} == wanted
    # The guest has no sensors, so what exists for their sake takes no time.
    skipped = {each["what"].split()[0] for each in report["skipped"]}
    assert skipped == {"burn", "memory-operation", "storage-operation"}
    directions = ("enter", "leave", "first_enter", "first_leave")
    assert {("world-switch", metric) for metric in directions} <= inside.keys()
    assert ("library-load", "first_context_open") in inside
    assert 0 < inside["storage", "write_supplicant"]["median"] < 100
    assert 500e3 < inside["library-load", "file_size"]["median"] < 530e3
    # Of the 15 MiB of secure memory, OP-TEE itself takes less than a third.
    assert 10 << 20 < inside["library-load", "largest_heap"]["median"] < 15 << 20
    assert "never shrinks" not in (study / "samples.jsonl").read_text()
    assert "optee (emulated)" in (study / "report.html").read_text()


@pytest.mark.parametrize("operation", ["create", "write"])
def test_each_marked_step_lies_within_its_operation(study, operation):
    records = next(open_run(study).rounds()).records
    (values,) = (r.values for r in records if (r.experiment, r.mechanism) == ("storage", "optee"))
    steps = {m: value for m, value in values.items() if m.startswith(f"{operation}_")}
    del steps[f"{operation}_supplicant"]
    assert len(steps) == {"create": 7, "write": 6}[operation]
    assert min(steps[f"{operation}_{step}"] for step in ("data", "sync")) > 0
    assert sum(steps.values()) < values[operation]


def test_the_paper_has_the_emulator_and_names_the_hardware_for_the_rest(study):
    report = json.loads(cli("report", study, "--paper", "--format", "json").stdout)
    values = report["paper"]["values"]
    filled = [each for each in values if not each["missing"]]
    assert {each["item"] for each in filled} >= {"Figure 7", "Figure 8, left", "Section 5"}
    assert all("emulated" in each["labels"] for each in filled)
    metered = [each for each in values if each["unit"] == "W" or "Wh" in each["unit"]]
    assert metered
    assert all("an Arm board, and a power meter" in each["missing"] for each in metered)
    page = cli("report", study, "--paper", "--format", "md").stdout
    assert "Partly measured: powersave, ondemand and performance need an Arm board." in page


def test_the_ta_contains_what_a_normal_process_exposes(study):
    outcomes = {
        (p["probe"], *p["params"].values(), p["mechanism"]): p["outcome"]
        for p in report_json(study)["probes"]
    }
    assert outcomes.pop(("library-secret", "shared", "optee")) == "exposed"
    assert {outcome for key, outcome in outcomes.items() if key[-1] == "native"} == {"exposed"}
    assert [outcome for key, outcome in outcomes.items() if key[-1] == "optee"] == ["contained"] * 4


def test_a_failed_boot_names_its_cause(study, cache, tmp_path):
    shim = tmp_path / QEMU
    shim.write_text(f'#!/bin/sh\nexec {shutil.which(QEMU)} "$@" -device unheard-of\n')
    shim.chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    said = cli(
        *SHORT, *CALL, *IN_GUEST, "--out", tmp_path / "run", env=environment, status=1
    ).stderr
    assert "did not boot: QEMU ended" in said
    assert "unheard-of" in said
    assert not processes_naming(cache)


def test_a_boot_that_hangs_is_ended(study, cache, monkeypatch):
    monkeypatch.setattr(machine.OpteeMachine, "boot_seconds", 0.2)
    with pytest.raises(MeasurementError, match=r"not ready after 0\.2 s"):
        machine.OpteeMachine(image.cached_image(), machine.Hardware()).boot()
    assert not processes_naming(cache)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_qemu_ends_with_us(study, cache, tmp_path, ending):
    command = [*COMPARTBENCH, *map(str, (*SHORT, *CALL, *IN_GUEST)), "--out", tmp_path / "run"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        wait_until(lambda: list(tmp_path.glob("compartbench-guest-*/console.log")))
        process.send_signal(ending)
    wait_until(lambda: not processes_naming(cache) and not list(tmp_path.glob("compartbench-*")))


def test_the_c_of_both_worlds_compiles_without_warnings(study, tmp_path):
    """It needs OP-TEE's headers, so it is checked here, where the cache has them."""
    need("clang-tidy")
    kit, programs, libraries = image.cached_image(), set(), set()
    workloads = [load_experiment(entry.name) for entry in load_study("trustzone").experiments]
    for workload in (*workloads, *(load_probe(p.name) for p in load_study("trustzone").probes)):
        for name, library in workload.libraries.items():
            (tmp_path / f"lib{name}.h").write_text(header(library.interface))
            libraries |= {workload.folder / source for source in library.sources}
        programs |= {workload.folder / s for role in workload.roles.values() for s in role.sources}
    (tmp_path / "libstore.h").write_text(
        header(load_experiment("storage").libraries["store"].interface)
    )
    own = NATIVE / "optee"
    worlds = {
        ("-DCB_OPTEE", f"-isystem{kit.client}/include"): [
            own / "client.c",
            own / "erase.c",
            ROOT / "benchmarks/xtest_write.c",
        ]
        + [source for source in programs if re.search('CB_OPTEE|"objects.h"', source.read_text())],
        ("-DCB_OPTEE_TA", "-DARM64=1", f"-isystem{kit.dev_kit}/include"): [
            own / "trusted.c",
            *libraries,
        ],
    }
    for world, sources in worlds.items():
        flags = [*world, f"-I{tmp_path}", f"-I{own}", f"-I{NATIVE}/harness", "-Wall", "-Wextra"]
        compiler = ["aarch64-linux-gnu-gcc", "-fsyntax-only", "-Werror", *flags, *sources]
        subprocess.run(compiler, check=True)
        subprocess.run(
            ["clang-tidy", "--quiet", *sources, "--", "--target=aarch64-linux-gnu", *flags],
            check=True,
        )


def test_a_damaged_cache_is_noticed(study):
    cached = image.cached_image()
    firmware = cached.folder / "firmware.bin"
    whole = firmware.read_bytes()
    firmware.write_bytes(whole[:-1])
    try:
        assert cached.damage() == "firmware.bin has changed"
    finally:
        firmware.write_bytes(whole)


class Board:
    """A guest that stays up, and is reached as a real device would be."""

    def __init__(self, guest, folder):
        self.guest = guest
        options = [option.removeprefix("-o") for option in guest.ssh_options[2:]]
        (folder / "config").write_text("\n".join(["HostName 127.0.0.1", "User root", *options]))
        self.environment = os.environ | {"COMPARTBENCH_SSH_CONFIG": str(folder / "config")}
        kit = image.cached_image()
        self.options = ["--target", "ssh://board?cc=aarch64-linux-gnu-gcc"]
        self.options += [
            f"--param=optee.dev_kit={kit.dev_kit}",
            f"--param=optee.client={kit.client}",
        ]

    def sh(self, script):
        command = [
            "ssh",
            "-n",
            *self.guest.ssh_options,
            "-oConnectTimeout=30",
            "root@127.0.0.1",
            script,
        ]
        return subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=330
        ).stdout

    def run(self, folder, *arguments, status=0):
        command = (*SHORT, *self.options, "--out", folder, *arguments)
        return cli(*command, env=self.environment, status=status)

    def files(self):
        return self.sh(f"ls /lib/optee_armtz {STORED} /tmp")


@pytest.fixture(scope="class")
def board(study, tmp_path_factory):
    guest = machine.OpteeMachine(image.cached_image(), machine.Hardware())
    guest.boot()
    try:
        device = Board(guest, tmp_path_factory.mktemp("board"))
        # Another program has used secure storage before us, as on a real device.
        device.sh("xtest -t regression 6001")
        yield device
    finally:
        guest.stop()


class TestAsADevice:
    def test_calls_arrive_and_a_ta_out_of_memory_does_not_end_the_study(self, board, tmp_path):
        board.sh(
            "printf 'Raspberry Pi 3 Model B Rev 1.2' >/model;"
            " mount --bind /model /proc/device-tree/model"
        )
        experiments = f"{Path(__file__).with_name('shapes')},primes,memory-access,cpu,storage"
        params = ["instances=1,16", "count=100", "size=2MB", "order=sequential", "memory=own"]
        params += ["storage.size=1,2", "objects=1", f"optee.wipe_folder={STORED}"]
        options = [f"--param={each}" for each in (*params, "kind=math", "iterations=1")]
        board.sh(f"touch {STORED}/ff {STORED}/notes.txt")
        board.run(tmp_path, "-e", experiments, *options, status=1)
        report = report_json(tmp_path)
        ran = {c["experiment"] for c in report["cells"] if c["mechanism"] == "optee"}
        assert ran == {"shapes", "primes", "storage"}
        # Only what OP-TEE names as its own is wiped.
        assert {"ff", "notes.txt"} & set(board.files().split()) == {"notes.txt"}
        records = next(open_run(tmp_path).rounds()).records
        failed = {r.experiment: r.detail for r in records if r.status != "ok"}
        assert "the secure world is out of memory" in failed.pop("primes")
        assert "raise optee.heap" in failed.pop("memory-access")
        assert not failed
        assert "the system's library 'm'" in report["skipped"][0]["reason"]
        assert "no-memory-separation" in {warning["code"] for warning in report["warnings"]}

    def test_a_key_that_the_device_does_not_trust_is_named(self, board, tmp_path):
        key = tmp_path / "key.pem"
        keygen = ["ssh-keygen", "-q", "-t", "rsa", "-b", "2048", "-m", "PEM", "-N", "", "-f", key]
        subprocess.run(keygen, check=True)
        done = board.run(tmp_path / "run", *CALL, f"--param=optee.key={key}", status=1)
        assert "optee.key must be the key" in " ".join((done.stdout + done.stderr).split())

    def test_a_killed_run_leaves_no_ta_and_no_object(self, board, tmp_path):
        board.sh(f"touch {STORED}/ff")
        before = board.files()
        storage = [
            "-e",
            "storage",
            "--param=size=1",
            "--param=objects=500",
            "--param=iterations=1",
        ]
        command = [*COMPARTBENCH, *map(str, SHORT), *board.options, *storage, "--out", tmp_path]
        with subprocess.Popen(command, env=board.environment) as process:
            try:
                # The guest does the waiting, because each log-in takes it a second.
                board.sh(f"timeout 300 sh -c 'until [ -e {STORED}/9 ]; do sleep 0.5; done'")
            finally:
                process.kill()
        wait_until(lambda: board.files() == before)
