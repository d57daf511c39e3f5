"""Where the budget goes, with made samples in place of a target."""

from collections import Counter

import numpy as np

from compartbench.measure.allotting import Allotment
from compartbench.measure.steadying import trimmed_ratio
from compartbench.measure.turns.loop import Part, overall
from compartbench.results.model import (
    ExperimentInfo,
    Manifest,
    MechanismInfo,
    MetricInfo,
    PlannedCell,
    Record,
    Round,
)
from compartbench.study.model import Study


def spend(cells, most, schedule="apart", parents=None, fails=(), **study):
    """`cells` gives each mechanism's ratio, spread and seconds. Counts its launches."""
    cells, rng = {"native": (1, 0, 0.01)} | cells, np.random.default_rng(3)
    manifest = Manifest(
        created="2026-01-01",
        mechanisms=[MechanismInfo(name=n, parent=(parents or {}).get(n)) for n in cells],
        experiments={"work": ExperimentInfo(metrics={"time": MetricInfo(unit="ns")})},
        cells=[
            PlannedCell(experiment="work", params={}, mechanism=name, schedule=schedule)
            for name in cells
        ],
    )

    def record(name, in_turns):
        ratio, spread, seconds = cells[name]
        fields = {"values": {"time": ratio * np.exp(rng.normal(0, spread))}}
        if in_turns and name in fails:
            fields = {"status": "failed"}
        return Record(
            experiment="work", params={}, mechanism=name, wall=int(seconds * 1e9), **fields
        )

    allotment, apart, in_turns = Allotment(Study(**study), manifest), Counter(), Counter()
    for number in range(1, most + 1):
        share = allotment.share(number, frozenset(cell.key for cell in manifest.cells))
        if not share:
            break
        names = [sorted(key.mechanism for key in keys) for keys in (share.apart, share.in_turns)]
        apart.update(names[0])
        in_turns.update(names[1])
        records, turns = ([record(n, bool(i)) for n in each] for i, each in enumerate(names))
        allotment.add(Round(round=number, records=records, turns=turns))
    return apart, in_turns


def test_a_precise_cell_gives_its_time_to_an_unsure_one():
    apart, _ = spend({"steady": (1, 0.0001, 0.01), "noisy": (1, 0.2, 0.01)}, 200)
    assert apart == {"steady": 10, "noisy": 200, "native": 200}


def test_a_run_ends_when_all_are_precise_and_a_large_effect_needs_less():
    apart, _ = spend({"dear": (30, 0.1, 0.01), "free": (1, 0.02, 0.01)}, 1000)
    assert 10 <= apart["dear"] < apart["free"] < 100


def test_a_slow_mechanism_does_not_starve_a_cheap_one():
    apart, _ = spend({"slow": (1, 0.2, 0.64), "cheap": (1, 0.2, 0.01)}, 650)
    assert (apart["cheap"], apart["slow"]) == (650, 20)


def test_a_parent_runs_whenever_its_child_does():
    cells = {"parent": (1, 0.0001, 0.01), "child": (1, 0.2, 0.01)}
    apart, _ = spend(cells, 50, parents={"child": "parent"})
    assert apart["parent"] == apart["child"] == 50


def test_most_of_the_time_goes_to_turns_and_some_to_absolute_figures():
    apart, in_turns = spend({"noisy": (1, 0.05, 0.01)}, 50, "turns")
    assert in_turns["noisy"] == 50
    assert 10 <= apart["noisy"] <= 25


def test_what_fails_in_turns_goes_on_apart():
    cells = {"shy": (1, 0.05, 0.01), "other": (1, 0.05, 0.01)}
    apart, in_turns = spend(cells, 30, "turns", fails={"shy"})
    assert (in_turns["shy"], apart["shy"], in_turns["other"]) == (1, 30, 30)


def test_a_fixed_count_of_rounds_is_kept_for_every_cell():
    assert spend({"steady": (1, 0, 0.01)}, 25, "turns")[1]["steady"] == 10
    apart, in_turns = spend({"steady": (1, 0, 0.01)}, 25, "turns", rounds=25)
    assert apart["steady"] == in_turns["steady"] == 25


def test_a_few_interrupted_slices_do_not_move_the_ratio():
    assert round(trimmed_ratio([2] * 37 + [900] * 3, [400] * 2 + [1] * 38), 9) == 2
    assert trimmed_ratio([1, 0], [1, 1]) is None


def test_a_burst_in_a_warm_up_counts_and_a_cold_start_does_not():
    slices, cold = [Part(400, 4)] * 10, [Part(100 + 700, 1)] * 9
    assert overall(slices, [*cold, Part(100 + 700, 1)]) == 100
    assert overall(slices, [*cold, Part(100 + 700 + 5000, 1)]) == 200
