"""The TrustZone study on a board that is made up here, so that every answer is known."""

import json
import math
import random
from itertools import product

import pytest
from sensor_board import CPUFREQ, THERMAL, environment, is_loaded, outside_log, write
from support import cli

from compartbench.results.folder import SAMPLES, RunWriter
from compartbench.results.model import (
    ExperimentInfo,
    Manifest,
    MechanismInfo,
    MetricInfo,
    Record,
    Round,
)
from compartbench.results.run import open_run
from compartbench.sensors.joining import records_of
from compartbench.study.options import Options
from compartbench.study.plan import make_plan
from compartbench.units import three_digits

SECOND = 10**9
# The paper's Table 2.
IDLE = {"powersave": 0.78, "ondemand": 0.78, "performance": 0.86}
BURN = {"powersave": 1.65, "ondemand": 3.08, "performance": 3.32}
ITERATIONS, SPAN = 1000, 12
SIZES = {"1 kB": 1000, "10 kB": 10_000, "100 kB": 100_000, "1 MB": 10**6}


def made_up(quantity, experiment, mechanism, params):
    """Between 1 and 2, and another number for each cell."""
    named = ("governor", "operation", "size", "objects", "order", "memory", "instances")
    return (
        1 + random.Random(repr((quantity, experiment, mechanism, *map(params.get, named)))).random()
    )


def watts(record, seconds):
    governor = record.params["governor"]
    if not is_loaded(record, seconds):
        return IDLE[governor]
    if record.experiment == "burn":
        # The first minute draws more, and must be left out.
        return BURN[governor] + (seconds <= 60)
    return IDLE[governor] + made_up("watts", record.experiment, record.mechanism, record.params)


def degrees(record, seconds):
    """From 40 °C to 20 K more for each watt. It then cools with a time constant of 200 s."""
    rise = 20 * BURN[record.params["governor"]] if record.experiment == "burn" else 0
    return 40 + rise * (min(max(seconds, 0) / 100, 1) * math.exp(-max(seconds - 600, 0) / 200))


def board_record(point, governor, mechanism, now):
    name, params = point.workload.name, point.params | {"governor": governor}
    record = Record(experiment=name, params=params, mechanism=mechanism, iterations=ITERATIONS)
    record.values = {m: 1e6 * made_up(m, name, mechanism, params) for m in point.workload.metrics}
    launch = now + SPAN * SECOND
    start = launch + params.get("rest", 0)
    stop = start + params.get("load", SPAN * SECOND)
    record.wall = stop + params.get("recovery", SECOND) - launch
    record.markers = {"rest": now, "launch": launch, "start": start, "stop": stop}
    record.markers["thermometer_ahead"] = 0
    if point.entry.metered:
        record.markers["clock_ahead"] = 0
    if name == "burn":
        record.markers |= {"idle": launch, "warm": start + params["warm_up"]}
        times = (quarter / 4 for quarter in range(-240, 4800))
        record.readings = [{"time": t * 1e9, "temperature": degrees(record, t)} for t in times]
    return record


def write_board_run(folder, **options):
    study = Options("trustzone", params={"cooling": ["Passive"]}, **options).to_study()
    points, records, now = make_plan(study).experiments, [], 1_750_000_000 * SECOND
    for point, governor, mechanism in product(points, IDLE, ("native", "optee")):
        records.append(board_record(point, governor, mechanism, now))
        now = records[-1].markers["launch"] + records[-1].wall
    experiments = {
        workload.name: ExperimentInfo(
            param_types={name: each.type for name, each in workload.parameters.items()},
            metrics={name: MetricInfo(unit=each.unit) for name, each in workload.metrics.items()},
        )
        for workload in (point.workload for point in points)
    }
    manifest = Manifest(
        created="2025-06-15T15:00:00+00:00",
        study=study.model_dump(mode="json", exclude_defaults=True),
        mechanisms=[MechanismInfo(name=name, verified=True) for name in ("native", "optee")],
        experiments=experiments,
    )
    with RunWriter(folder) as writer:
        writer.append(SAMPLES, Round(round=1, records=records))
        writer.write_manifest(manifest)
    return records


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("board")
    records = write_board_run(folder / "plain")
    meter = outside_log(folder / "meter.csv", "Power (W)", records, 1, watts)
    chip = outside_log(folder / "chip.csv", "T (°C)", records, 2, lambda *at: degrees(*at) - 16)
    cli("energy", folder / "plain", meter, "--out", folder / "metered")
    cli("temperature", folder / "metered", chip, "--out", folder / "whole")
    report = cli("report", folder / "whole", "--paper", "--format", "json")
    return json.loads(report.stdout)["paper"]


def values_of(paper, item):
    found = (each for each in paper["values"] if each["item"] == item)
    return {(each["panel"], each["row"], each["column"]): each["value"] for each in found}


def watt_hours(experiment, governor, mechanism="optee", **params):
    cell = (experiment, mechanism, params | {"governor": governor})
    seconds = made_up("operation_time", *cell) / 1e3 if "operation" in params else SPAN / ITERATIONS
    return made_up("watts", *cell) * seconds / 3600


def known_energies(governor):
    yield "Figure 8, right", "", "empty call", 1e9 * watt_hours("call", governor, size=0)
    places = {"normal": ("native", "own"), "own": ("optee", "own"), "shared": ("optee", "shared")}
    for order, operation, place, size in product(
        ("sequential", "random"), ("read", "write"), places, ("100 kB", "1 MB")
    ):
        mechanism, memory = places[place]
        params = {"order": order, "operation": operation, "memory": memory, "size": SIZES[size]}
        energy = watt_hours("memory-operation", governor, mechanism, **params)
        yield "Figure 10", size, f"{place}, {order} {operation}", 1e12 * energy
    for size, operation in product(
        ("100 kB", "1 MB"), ("create", "open", "write", "read", "close", "delete")
    ):
        params = {"operation": operation, "size": SIZES[size], "objects": 1}
        yield (
            "Figure 12",
            size,
            operation,
            1e6 * watt_hours("storage-operation", governor, **params),
        )
    for operation, others, size in product(("iterate", "rename"), (10, 100), ("1 kB", "10 kB")):
        params = {"operation": operation, "size": SIZES[size], "objects": others + 1}
        energy = watt_hours("storage-operation", governor, **params)
        yield "Figure 13", operation, f"{others} of {size}", 1e6 * energy
    for instances in range(1, 9):
        energy = watt_hours("primes", governor, instances=instances)
        yield "Figure 15, energy", "", str(instances), 1e6 * energy


def test_every_energy_is_the_known_one(paper):
    known = {}
    for governor in IDLE:
        for item, panel, row, energy in known_energies(governor):
            known.setdefault(item, {})[panel, row, governor] = energy
    assert known.keys() == {each["item"] for each in paper["values"] if "Wh" in each["unit"]}
    for item, energies in known.items():
        assert values_of(paper, item) == pytest.approx(energies)


def test_idle_and_burn_leave_out_the_warm_up(paper):
    table, boxes = values_of(paper, "Table 2"), values_of(paper, "Figure 6")
    for governor, (title, power) in product(IDLE, (("Idle", IDLE), ("Burn", BURN))):
        assert table["", governor, f"{title} heat"] == pytest.approx(3.412 * power[governor], 1e-4)
        assert boxes["", title.lower(), governor] == pytest.approx(power[governor])
    watts = [v for v in paper["values"] if (v["item"], v["unit"]) == ("Table 2", "W")]
    assert [each["difference"] for each in watts] == ["equal"] * 6
    assert {each["n"] for each in paper["values"] if each["item"] == "Figure 6"} == {59, 539}
    assert [c["verdict"] for c in paper["claims"] if "burn draws" in c["claim"]] == ["agrees"]


def test_heat_and_recovery_are_the_known_ones(paper):
    recovery = values_of(paper, "Figure 16, recovery")
    assert recovery["", "passive", "ondemand"] == pytest.approx(200 * math.log(10) / 60, abs=0.01)
    assert recovery["", "active", "ondemand"] is None
    claims = {each["claim"]: each for each in paper["claims"] if "°C" in each["claim"]}
    assert [each["verdict"] for each in claims.values()] == ["agrees"] * 3
    assert "16" in next(iter(claims.values()))["reason"].partition("°C")[0]


def test_own_memory_is_compared_with_both_other_places(paper):
    (reason,) = (each["reason"] for each in paper["claims"] if "than a TA's own" in each["claim"])
    for operation, (place, mechanism, memory) in product(
        ("read", "write"), (("shared", "optee", "shared"), ("normal", "native", "own"))
    ):
        params = {"order": "sequential", "operation": operation, "size": 10**6}
        own = watt_hours("memory-operation", "ondemand", memory="own", **params)
        other = watt_hours("memory-operation", "ondemand", mechanism, memory=memory, **params)
        assert f"{place}, {operation} {three_digits(other / own)}" in reason


def test_a_lighter_burn_settles_no_claim_about_heat(tmp_path):
    write_board_run(tmp_path, experiments=["burn"], quick=True)
    report = json.loads(cli("report", tmp_path, "--paper", "--format", "json").stdout)
    claims = [each for each in report["paper"]["claims"] if "°C" in each["claim"]]
    assert [each["verdict"] for each in claims] == ["not measured here"] * 3
    assert all("a burn of 8 TAs" in each["reason"] for each in claims)


def test_only_the_emulator_and_the_other_cooling_are_left_empty(paper):
    empty = {each["missing"] for each in paper["values"] if each["missing"]}
    assert all("optee-qemu" in reason or "cooling" in reason for reason in empty)


def test_the_real_programs_mark_what_the_logs_are_cut_at(tmp_path):
    write(tmp_path / "sys", CPUFREQ | THERMAL)
    params = ["rest=150ms", "warm_up=100ms", "load=400ms", "recovery=50ms", "objects=3"]
    options = ["-e", "burn,storage-operation,memory-operation,world-switch", "--quick"]
    options += ["--measure", "energy=meter:2ms", "--measure", "governor=powersave"]
    options += [f"--param={each}" for each in params]
    command = ("run", "trustzone", "-m", "native", "--rounds", 1, "--out", tmp_path / "plain")
    cli(*command, *options, env=environment(tmp_path / "sys"))
    records = [r for r in records_of(open_run(tmp_path / "plain")) if "clock_ahead" in r.markers]
    assert "world-switch" not in {record.experiment for record in records}

    def power(record, seconds):
        is_warming = record.experiment == "burn" and seconds < 0.1
        return 1 + is_loaded(record, seconds) * (9 if is_warming else 2)

    meter = outside_log(tmp_path / "meter.csv", "Power (W)", records, 0.0002, power)
    cli("energy", tmp_path / "plain", meter, "--out", tmp_path / "metered")
    metered = [r for r in records_of(open_run(tmp_path / "metered")) if "energy" in r.values]
    assert {r.experiment for r in metered} == {"burn", "storage-operation", "memory-operation"}
    for values in (record.values for record in metered):
        assert (values["idle_power"], values["load_power"]) == pytest.approx((1, 3), rel=0.01)
        if "operation_time" in values:
            known = 2 * values["operation_time"] / 1e9
            assert values["operation_energy"] == pytest.approx(known, rel=0.02)

    chip = outside_log(tmp_path / "chip.csv", "Chip (°F)", records, 0.02, lambda *_: 122)
    command = ("temperature", tmp_path / "metered", chip, "--out")
    cli(*command, tmp_path / "whole")
    page = cli("report", tmp_path / "whole", "--format", "md").stdout
    assert "from outside | 50.0 °C" in page
    again = ("temperature", tmp_path / "whole", chip, "--out", tmp_path / "twice")
    assert "already" in cli(*again, status=2).stderr
