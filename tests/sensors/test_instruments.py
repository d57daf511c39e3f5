"""Whole runs against sysfs trees and meter logs made here. No real sensor is involved."""

import signal
import subprocess
import time
from datetime import datetime

import pytest
from sensor_board import CPUFREQ, HWMON, POLICY, RAPL, THERMAL, environment, powered, write
from support import COMPARTBENCH, cli, need, report_json

from compartbench.measure.instruments.perf import counts_in
from compartbench.results.run import open_run


def run(tmp_path, *arguments, status=0):
    command = ("run", "-m", "native", "--rounds", 1, "--out", tmp_path / "run", *arguments)
    return cli(*command, env=environment(tmp_path / "sys"), status=status)


def load_for(tmp_path, seconds):
    return ("--", "sh", "-c", f": >{tmp_path}/busy; sleep {seconds}; rm {tmp_path}/busy")


def medians(report):
    return {c["metric"]: c["median"] for c in report["cells"] if c["mechanism"] == "native"}


def warnings(report, code):
    return " ".join(each["message"] for each in report["warnings"] if each["code"] == code)


def assert_known_power(report, tolerance):
    figures = medians(report)
    assert figures["idle_power"] == pytest.approx(4, rel=tolerance)
    assert figures["load_power"] == pytest.approx(14, rel=tolerance)
    assert figures["energy"] == pytest.approx(10 * figures["wall"] / 1e9, rel=2 * tolerance)


@pytest.mark.parametrize("tree", [RAPL | HWMON, HWMON], ids=["rapl that wraps", "hwmon"])
def test_a_sensor_of_known_power_gives_its_joules(tmp_path, tree):
    write(tmp_path / "sys", tree)
    with powered(tmp_path / "sys", tmp_path / "busy"):
        # A long period, because a loaded machine delays both the stand-in and its reader.
        run(tmp_path, "--measure", "energy=:60ms", *load_for(tmp_path, 0.9))
    assert_known_power(report_json(tmp_path / "run"), 0.12)
    assert "14" in cli("report", tmp_path / "run", "--format", "md").stdout.partition("Sensors")[2]


def test_a_meter_log_is_cut_at_the_markers(tmp_path):
    run(tmp_path, "--measure", "energy=meter:20ms", "--", "sleep", 0.3)
    assert "energy" not in medians(report_json(tmp_path / "run"))
    records = [record for each in open_run(tmp_path / "run").rounds() for record in each.records]
    loads = [(r.markers["start"] / 1e9, r.markers["stop"] / 1e9) for r in records]
    # The logger's clock is 90 s ahead, and it writes decimal commas.
    rows = ["Time;Power (mW)"]
    for tick in range(round((loads[-1][1] - loads[0][0] + 5) / 0.02)):
        moment = loads[0][0] - 1 + tick * 0.02
        busy = any(start < moment < stop + 0.01 for start, stop in loads)
        stamp = f"{datetime.fromtimestamp(moment + 90):%d.%m.%Y %H:%M:%S,%f}"
        rows.append(f"{stamp};{14000 if busy else 4000},0")
    (tmp_path / "log.csv").write_text("\n".join(rows))
    command = ("energy", tmp_path / "run", tmp_path / "log.csv", "--out", tmp_path / "metered")

    assert "--ahead" in cli(*command, status=2).stderr
    assert not (tmp_path / "metered").exists()
    assert "2 of 2 samples" in cli(*command, "--ahead", "90s").stdout
    assert_known_power(report_json(tmp_path / "metered"), 0.07)
    assert not warnings(report_json(tmp_path / "metered"), "meter-log-wanted")

    # The same log, a little out of step, puts the load where the rest was.
    cli(*command[:-1], tmp_path / "shifted", "--ahead", "90.28s")
    assert warnings(report_json(tmp_path / "shifted"), "load-not-above-idle")


def test_a_loop_is_lengthened_for_the_meter_and_a_short_command_is_refused(tmp_path):
    write(tmp_path / "sys", RAPL)
    with powered(tmp_path / "sys", tmp_path / "busy"):
        run(tmp_path, "--measure", "energy", "-e", "call", "--param", "size=0", "--", "true")
    report = report_json(tmp_path / "run")
    assert "command" in warnings(report, "span-too-short")
    assert not [
        c for c in report["cells"] if (c["experiment"], c["metric"]) == ("command", "energy")
    ]
    loop = next(r for e in open_run(tmp_path / "run").rounds() for r in e.records if r.iterations)
    # The study alone asks for 15 ms.
    assert loop.markers["stop"] - loop.markers["start"] > 60e6


def test_absent_sensors_are_reported_as_absent(tmp_path):
    (tmp_path / "sys").mkdir()
    run(
        tmp_path, *(f"--measure={name}" for name in ("energy", "thermal", "governor")), "--", "true"
    )
    report = report_json(tmp_path / "run")
    for what in ("Energy", "Temperature", "Frequency", "Governors"):
        assert what in warnings(report, "sensor-absent")
    assert set(medians(report)) == {"wall", "cpu", "peak_rss"}


def test_heat_throttling_and_a_gap_are_all_shown(tmp_path):
    write(tmp_path / "sys", THERMAL | CPUFREQ)
    zone = tmp_path / "sys/class/thermal/thermal_zone0/temp"
    script = f"echo 85000 >{zone}; sleep 0.4; : >{zone}; sleep 1; echo 40000 >{zone}; sleep 0.3"
    run(tmp_path, "--measure", "thermal", "--", "sh", "-c", script)
    report = report_json(tmp_path / "run")
    assert "80 °C" in warnings(report, "throttled")
    assert warnings(report, "sensor-gap")
    page = cli("report", tmp_path / "run", "--format", "md").stdout
    assert "85.0 °C" in page
    assert "1.20 GHz" in page


def test_burn_rests_loads_and_rests_again(tmp_path):
    write(tmp_path / "sys", THERMAL)
    times = ("--param=rest=300ms", "--param=load=300ms", "--param=recovery=300ms")
    run(tmp_path, "-e", "burn", "--measure", "thermal", *times)
    markers = next(open_run(tmp_path / "run").rounds()).records[0].markers
    assert markers["start"] - markers["launch"] >= 300e6
    assert "it did not heat" in cli("report", tmp_path / "run", "--format", "html").stdout


def test_each_governor_is_in_force_and_the_old_one_comes_back(tmp_path):
    write(tmp_path / "sys", CPUFREQ)
    file = tmp_path / "sys" / POLICY / "scaling_governor"
    script = f'[ "$(cat {file})" != powersave ] || sleep 0.4'
    run(tmp_path, "--measure", "governor=Performance,powersave", "--", "sh", "-c", script)
    cells = [c for c in report_json(tmp_path / "run")["cells"] if c["metric"] == "wall"]
    slept = {(c["params"]["governor"], c["median"] > 400e6) for c in cells}
    assert slept == {("performance", False), ("powersave", True)}
    assert file.read_text() == "ondemand"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_governor_comes_back_after_an_interruption(tmp_path, ending):
    write(tmp_path / "sys", CPUFREQ)
    file = tmp_path / "sys" / POLICY / "scaling_governor"
    script = f'[ "$(cat {file})" = ondemand ] || {{ : >{tmp_path}/began; sleep 60; }}'
    options = ["-m", "native", "--out", tmp_path / "run", "--measure", "governor=powersave"]
    command = [*COMPARTBENCH, "run", *options, "--", "sh", "-c", script]
    with subprocess.Popen(command, env=environment(tmp_path / "sys")) as process:
        while not (tmp_path / "began").exists() and process.poll() is None:
            time.sleep(0.02)
        assert file.read_text() == "powersave"
        process.send_signal(ending)
    deadline = time.monotonic() + 20
    while file.read_text() != "ondemand" and time.monotonic() < deadline:
        time.sleep(0.02)
    assert file.read_text() == "ondemand"


@pytest.mark.parametrize(
    ("measure", "cause"),
    [
        ("governor=perfomance", "Did you mean 'performance'"),
        ("energy=rpal", "Did you mean 'rapl'"),
        ("energy=meter:0s", "between 1ms and 60s"),
        ("perf=a;b", "no name of an event"),
    ],
)
def test_a_bad_setting_names_its_cause(tmp_path, measure, cause):
    write(tmp_path / "sys", CPUFREQ | RAPL)
    assert cause in run(tmp_path, "--measure", measure, "--", "true", status=2).stderr


def test_perf_counts_one_iteration_without_the_start_up(tmp_path):
    need("perf")
    params = ("--param", "size=1MiB", "--param", "iterations=3")
    run(tmp_path, "-e", "memory", *params, "--measure", "perf=page-faults,instructions")
    report, counts = (
        report_json(tmp_path / "run"),
        open_run(tmp_path / "run").manifest.cells[0].counts,
    )
    own = medians(report)["page_faults"]
    assert own > 100
    assert counts["page-faults per operation"] == pytest.approx(own, rel=0.03)
    # A virtual machine may have no hardware counters.
    assert ("instructions per operation" in counts) != bool(warnings(report, "sensor-absent"))


def test_perf_output_of_other_machines():
    output = (
        "1200;;cpu_core/instructions/;900;100.00;;\n34;;cpu_atom/instructions/;90;100.00;;\n"
        "<not supported>;;cycles;0;100.00;;\n7;;page-faults:u;888;100.00;56.2;K/sec\n"
    )
    events = ["instructions", "cycles", "page-faults"]
    assert counts_in(output, events) == {"instructions": 1234, "page-faults": 7}
