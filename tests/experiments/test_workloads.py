"""System calls, files and IPC, under the monitors and under a wall that denies some of them."""

import os
import statistics
import subprocess
from pathlib import Path

import pytest
from measure.runs import EXPERIMENTS, one_round
from support import cli, need, report_json

from compartbench.study.options import Options
from compartbench.study.plan import make_plan
from compartbench.targets.workspace import NATIVE
from compartbench.units import three_digits

STAND_IN = Path(__file__).parent / "citadel"
NETWORK_CALLS = {"socket", "bind", "listen", "connect"}


def test_calls_are_timed_or_denied_and_never_both(tmp_path):
    mechanisms = "native,seccomp,monitor,monitor-uncached,monitor-tainted"
    outcome = one_round(tmp_path, "-m", mechanisms, "-e", "syscalls", iterations=40)
    assert len(outcome.records) == 16 * 6
    denied = {
        "seccomp": NETWORK_CALLS,
        "monitor-tainted": {"connect", "shmget", "shmat", "shmctl", "shmdt"},
    }
    for record in outcome.records:
        call, values = record.params["call"], record.values
        if call in denied.get(record.mechanism, ()):
            assert not values and record.denied["time"].endswith(("EPERM", "EACCES"))
            continue
        extra = {"open": {"monitor", "channel"}, "fork": {"register"}}.get(call, set())
        assert values.keys() == {"time", "first", *(extra if "monitor" in record.mechanism else ())}
        assert min(values.values()) > 0
    split = outcome.of("monitor", call="open").values
    assert split["monitor"] + split["channel"] == pytest.approx(split["time"], rel=0.2)


def test_the_model_of_citadel_counts_each_call_and_contains_nothing(tmp_path):
    cached, uncached = "citadel-model-tainted", "citadel-model-uncached"
    arguments = ["-m", f"native,{cached},{uncached}", "-e", "syscalls,open-timeline"]
    arguments += ["-p", "information-flow", "--param", "flow=connect"]
    outcome = one_round(tmp_path, *arguments, iterations=20, timing="singly")
    calls = {record.params["call"] for record in outcome.records if record.params}
    assert len(calls) == 16
    for call in calls:
        checks = 0 if call in ("getppid", "close", "socket", "shmdt") else 20
        for mechanism, expected in ((cached, [checks, 0, 0]), (uncached, [0, checks, 0])):
            values = outcome.of(mechanism, call=call).values
            assert [values[name] for name in ("hits", "misses", "renewals")] == expected, call
        assert outcome.of("native", call=call).values.keys() == {"time", "time_sd", "first"}
    assert {"register_sd", "register_again_sd"} < outcome.of(cached, call="fork").values.keys()

    assert outcome.of(cached, "open-timeline").values.keys() == {"time"}
    stages = outcome.of(uncached, "open-timeline").values
    whole, monitor, channel = map(stages.pop, ("time", "monitor", "channel"))
    assert monitor == stages["check"] + stages["label"] + stages["decision"]
    assert channel == stages["request"] + stages["reply"]
    assert len(stages) == 7 and 0 < sum(stages.values()) <= whole

    report = report_json(tmp_path / "run")
    outcomes = {probe["mechanism"]: probe["outcome"] for probe in report["probes"]}
    assert outcomes == {"native": "exposed", cached: "not_applicable", uncached: "not_applicable"}
    labels = {each["name"]: each["labels"] for each in report["mechanisms"]}
    assert labels[cached] == labels[uncached] == ["modelled"]

    layout = ["--layout", "reference-monitor", "-o", tmp_path / "paper.html"]
    cli("report", tmp_path / "run", *layout)
    assert "<figcaption>Anatomy of open" in (tmp_path / "paper.html").read_text()
    paper = report_json(tmp_path / "run", *layout[:2])["paper"]
    table = [each for each in paper["values"] if each["item"].startswith("Call table")]
    assert len(table) == 15 * 3 + 2
    for place in table:
        assert place["value"] > 0 and place["sd"] is not None and place["published"]
        assert place["labels"] == ([] if place["column"] == "Native" else ["modelled"])
    assert {claim["verdict"] for claim in paper["claims"]} == {"not measured here"}
    parts = [each for each in paper["values"] if each["item"].endswith("in two parts")]
    assert [each["value"] for each in parts] == pytest.approx([channel / 1000, monitor / 1000])
    (share,) = (each["reason"] for each in paper["claims"] if "half of a miss" in each["claim"])
    assert f"It gave {three_digits(monitor / whole)}" in share


def test_the_spread_of_single_calls_is_the_sample_standard_deviation(tmp_path):
    times = [10**12 + each for each in (2, 4, 4, 4, 5, 5, 7, 90)]
    adding = "".join(f"spread_add(&spread, {time});" for time in times)
    (tmp_path / "main.c").write_text(f"""
        #include "{EXPERIMENTS}/syscalls/spread.h"
        int main(void) {{ struct spread spread = {{0}}; {adding} spread_say(&spread, "sd"); }}
    """)
    harness = NATIVE / "harness"
    script = f"cc -I{harness} main.c {harness}/support.c -lm && ./a.out"
    said = subprocess.run(script, shell=True, cwd=tmp_path, capture_output=True, text=True).stdout
    assert said == f"@cb metric sd {statistics.stdev(times):.3f} 1 0\n"


def test_files_and_channels_give_a_bandwidth(tmp_path):
    need("clang")
    arguments = ["-m", "native,seccomp,wasm", "-e", "file-io,ipc"]
    outcome = one_round(tmp_path, *arguments, size="1,100000", file_size="300000", iterations=7)
    assert {record.status for record in outcome.records} == {"ok"}
    assert {(r.mechanism, r.params["channel"]) for r in outcome.records if r.denied} == {
        ("seccomp", "tcp")
    }
    cells = [c for c in report_json(tmp_path / "run")["cells"] if c["mechanism"] == "native"]
    rates = {"bandwidth": "time", "read_bandwidth": "read", "write_bandwidth": "write"}
    found = [cell for cell in cells if cell["metric"] in rates]
    assert len(found) == 2 * (2 + 3 * 2)
    for cell in found:
        time = outcome.of("native", cell["experiment"], **cell["params"]).values[
            rates[cell["metric"]]
        ]
        assert cell["mean"] == pytest.approx(cell["params"]["size"] * 1e9 / time)


def test_which_flows_the_monitor_stops(tmp_path):
    cli("probe", "-m", "native,monitor", "-p", "information-flow", "--out", tmp_path / "run")
    outcomes = {}
    for probe in report_json(tmp_path / "run")["probes"]:
        outcomes.setdefault((probe["mechanism"], probe["outcome"]), set()).add(
            probe["params"]["flow"]
        )
    stopped = {"connect", "child", "accept", "file", "new-file"}
    passed = {"before-taint", "open-connection", "pipe", "file-name"}
    assert outcomes == {
        ("native", "exposed"): stopped | passed,
        ("monitor", "contained"): stopped,
        ("monitor", "exposed"): passed,
    }


@pytest.fixture
def libcitadel(tmp_path):
    folder = tmp_path / "libcitadel"
    folder.mkdir()
    (folder / "include").symlink_to(STAND_IN / "include")
    script = f"cc -Iinclude -c {STAND_IN}/stand_in.c && ar rc libcitadel.a stand_in.o"
    subprocess.run(script, shell=True, check=True, cwd=folder)
    return folder


def test_the_workloads_call_through_the_stand_in_for_libcitadel(tmp_path, libcitadel):
    env = os.environ | {"STAND_IN_LOG": str(tmp_path / "log"), "STAND_IN_REFUSES": "connect"}
    arguments = ["-m", "native,citadel,citadel-tainted,citadel-uncached", "-e", "syscalls,ipc"]
    outcome = one_round(tmp_path, *arguments, env=env, libcitadel=libcitadel, iterations=5)
    assert set((tmp_path / "log").read_text().split()) == {
        *("init", "pty", "file_claim", "parent_pipe", "open", "close", "read", "write", "fork"),
        *("bind", "listen", "connect", "socketpair", "mkfifo", "shmget", "shmat", "shmctl"),
        "cache_on_fork",
    }
    for mechanism in ("citadel", "citadel-tainted", "citadel-uncached"):
        assert outcome.of(mechanism, call="connect").denied["time"] == "connect gave EPERM"
        assert "register" in outcome.of(mechanism, call="fork").values
        assert outcome.of(mechanism, call="open").proof == "in-process"


def test_a_build_script_joins_a_large_file_program_to_libcitadel(tmp_path, libcitadel):
    """As nginx is built: the link has LDFLAGS alone, and the calls have their 64-bit names."""
    (tmp_path / "copy.c").write_text("""
        #define _FILE_OFFSET_BITS 64
        #include <fcntl.h>
        #include <sys/sendfile.h>
        int main(void) { return sendfile(1, open("copy.c", O_RDONLY), 0, 0) != 0; }
    """)
    subprocess.run(["cc", "-o", "copy", "copy.c"], check=True, cwd=tmp_path)
    build = "citadel=$CC $CFLAGS -c -o $OUT.o copy.c && $CC -o $OUT $OUT.o $LDFLAGS"
    options = ["-m", "native,citadel", "--param", f"libcitadel={libcitadel}", "--build", build]
    env = os.environ | {"STAND_IN_LOG": str(tmp_path / "log")}
    cli("run", *options, "--rounds", 1, "--out", "run", "--", "./copy", env=env, cwd=tmp_path)
    assert {"open", "sendfile"} < set((tmp_path / "log").read_text().split())


def test_citadel_without_its_daemon_runs_nothing(tmp_path, libcitadel):
    env = os.environ | {"STAND_IN_REFUSES": "init"}
    arguments = ["-m", "native,citadel", "-e", "syscalls"]
    outcome = one_round(tmp_path, *arguments, env=env, status=1, libcitadel=libcitadel, call="open")
    assert "needs the Citadel kernel" in outcome.skipped["citadel"]


@pytest.mark.parametrize(
    ("study", "line"),
    [("web-services", "grpc security=tls size=8"), ("reference-monitor", "size=10000000000")],
)
def test_the_named_studies_plan(study, line):
    assert line in cli("run", study, "--dry-run").stdout


def planned(**options):
    return make_plan(Options(study="reference-monitor", **options).to_study()).experiments


def test_a_call_that_is_asked_for_keeps_its_own_count():
    points = planned(experiments=["syscalls"], params={"call": ["open", "fork"]})
    counts = [(point.params["call"], point.params["iterations"]) for point in points]
    assert counts == [("open", 40_000), ("fork", 1000)]


def test_the_study_spares_our_monitor_the_bandwidths_unless_it_is_named():
    spared = {point.workload.name for point in planned() if not point.entry.is_for("monitor")}
    assert spared == {"file-io", "ipc", "nginx", "nginx-transfer"}
    assert all(point.entry.is_for("monitor") for point in planned(mechanisms=["native", "monitor"]))
