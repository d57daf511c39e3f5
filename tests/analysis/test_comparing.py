"""Which samples decide a ratio, on made runs whose truth is known."""

import numpy as np
import pytest
from measuring import codes

from compartbench.analysis.summary import analyse
from compartbench.report.records import cell_record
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

LOOP = {"time": MetricInfo(unit="ns")}
COMMAND = {
    "wall": MetricInfo(unit="ns", source="wall", headline=True),
    "cpu": MetricInfo(unit="ns", source="cpu", headline=True),
}


def noise(rng, spread):
    return float(np.exp(rng.normal(0, spread)))


def made(folder, metrics, apart, in_turns, rounds=30):
    """`apart` and `in_turns` give the fields of a record, for the baseline or the other."""
    rng, names = np.random.default_rng(7), ("native", "boxed")
    mechanisms = [MechanismInfo(name=name, verified=True) for name in names]
    experiments = {"work": ExperimentInfo(metrics=metrics)}

    def records(fields):
        machine = noise(rng, 0.2)
        return [
            Record(experiment="work", params={}, mechanism=name, **fields(rng, index, machine))
            for index, name in enumerate(names)
        ]

    with RunWriter(folder / "run") as writer:
        manifest = Manifest(created="2026-01-01", mechanisms=mechanisms, experiments=experiments)
        writer.write_manifest(manifest)
        for number in range(1, rounds + 1):
            each = Round(round=number, records=records(apart), turns=records(in_turns))
            writer.append(SAMPLES, each)
    found = analyse(open_run(folder / "run"))
    return found, {c.metric: cell_record(found, c) for c in found.cells if c.mechanism == "boxed"}


def loop(ratio, spread, steady=None, scale=100):
    def fields(rng, is_boxed, machine):
        base = scale * machine
        total = base * (ratio if is_boxed else 1) * noise(rng, spread)
        trimmed = base * (steady if is_boxed else 1) * noise(rng, 0.001) if steady else None
        return {"values": {"time": total}, "steady": {"time": trimmed} if steady else {}}

    return fields


def test_turns_give_the_ratio_and_rounds_apart_the_times(tmp_path):
    _, cells = made(tmp_path, LOOP, loop(1.05, 0.1), loop(1.05, 0.004, scale=1000))
    cell = cells["time"]
    assert (cell["schedule"], cell["verdict"], cell["headline"]) == ("turns", "worse", True)
    assert 1.045 < cell["ratio_ci"][0] < 1.05 < cell["ratio_ci"][1] < 1.055
    assert 80 < cell["median"] < 130


def test_rounds_apart_decide_where_the_schedules_disagree(tmp_path):
    found, cells = made(tmp_path, LOOP, loop(2.3, 0.01), loop(2.0, 0.004))
    assert (cells["time"]["schedule"], round(cells["time"]["ratio"], 1)) == ("apart", 2.3)
    assert "schedules-disagree" in codes(found)


@pytest.mark.parametrize(("totals", "expected"), [(1.2, 1.2), (1.0, 1.0)])
def test_totals_decide_only_where_trimming_hides_a_cost(totals, expected, tmp_path):
    _, cells = made(tmp_path, LOOP, loop(totals, 0.1), loop(totals, 0.03, steady=1.0))
    low, high = cells["time"]["ratio_ci"]
    assert cells["time"]["schedule"] == "turns"
    assert low < expected < high
    assert (high - low < 0.005) == (totals == 1)


def command(waiting=0.0, held_up=0.0, says_so=True):
    def apart(rng, is_boxed, machine):
        cpu = 1e8 * machine * noise(rng, 0.05) * (1.01 if is_boxed else 1)
        queued = int(cpu * held_up * rng.random())
        wall = int(cpu * (1 + waiting * is_boxed) * noise(rng, 0.001)) + queued
        fields = {"values": {"wall": wall, "cpu": cpu}, "wall": wall}
        return fields | ({"queued": queued} if says_so else {})

    def in_turns(rng, is_boxed, machine):
        return {"values": {"cpu": 1e8 * machine * noise(rng, 0.002) * (1.01 if is_boxed else 1)}}

    return apart, in_turns


@pytest.mark.parametrize(("waiting", "schedule"), [(0, "turns"), (0.04, "turns"), (1, "apart")])
def test_waiting_is_billed_in_the_elapsed_time(waiting, schedule, tmp_path):
    _, cells = made(tmp_path, COMMAND, *command(waiting))
    assert cells["cpu"]["ratio"] == pytest.approx(1.01, abs=0.002)
    low, high = cells["wall"]["ratio_ci"]
    assert low < 1.01 * (1 + waiting) < high
    assert cells["wall"]["schedule"] == schedule
    assert schedule == "apart" or high - low < 0.005


@pytest.mark.parametrize("says_so", [True, False])
def test_a_neighbours_share_is_left_out_only_where_it_is_known(says_so, tmp_path):
    _, cells = made(tmp_path, COMMAND, *command(held_up=1, says_so=says_so))
    low, high = cells["wall"]["ratio_ci"]
    assert low < 1.01 < high
    assert (high - low < 0.005) == says_so


@pytest.mark.parametrize("naps", [False, True])
def test_interruptions_are_left_out_of_the_waiting_but_a_mechanisms_own_naps_are_not(
    naps, tmp_path
):
    plain, in_turns = command()

    def apart(rng, is_boxed, machine):
        values = plain(rng, is_boxed, machine)["values"]
        stolen = 0.06 * rng.random() * (rng.random() < 0.4)
        nap = 0.3 * (naps and is_boxed and rng.random() < 0.3)
        return {"values": values | {"wall": values["wall"] * (1 + stolen + nap)}}

    _, cells = made(tmp_path, COMMAND, apart, in_turns)
    low, high = cells["wall"]["ratio_ci"]
    assert (high > 1.09 and low > 1.01) if naps else (1.007 < low < 1.01 < high < 1.013)
