"""The first screen: one true and short line for each mechanism."""

import numpy as np
import pytest
from measuring import codes, stored

from compartbench.analysis.summary import analyse
from compartbench.report.cost_lines import cost_lines
from compartbench.report.plots import MOST_PANELS, largest_effects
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

LAUNCH = MetricInfo(unit="ns", called="a launch", headline=True)


def near(middle, spread=0.002, count=30, seed=0):
    return list(
        middle * np.exp(np.random.default_rng([seed, int(middle)]).normal(0, spread, count))
    )


def lines(folder, series, metric=LAUNCH):
    return cost_lines(analyse(stored(folder, {"native": near(1e6)} | series, metric=metric)))


def several(folder, metrics, ratios):
    """`ratios` holds, by experiment and metric, the sandbox's ratio in each round."""
    mechanisms = [MechanismInfo(name=name, verified=True) for name in ("plain", "boxed")]
    experiments = {name: ExperimentInfo(metrics=metrics) for name in ratios}
    with RunWriter(folder / "run") as writer:
        manifest = Manifest(created="2026-01-01", mechanisms=mechanisms, experiments=experiments)
        writer.write_manifest(manifest)
        for index in range(10):
            records = [
                Record(experiment=name, params={}, mechanism=mechanism, values=values)
                for name, own in ratios.items()
                for mechanism, values in (
                    ("plain", dict.fromkeys(own, 1e6)),
                    ("boxed", {metric: 1e6 * each[index] for metric, each in own.items()}),
                )
            ]
            writer.append(SAMPLES, Round(round=index + 1, records=records))
    return analyse(open_run(folder / "run"))


def test_each_mechanism_gets_a_line_with_the_largest_effect_first(tmp_path):
    series = {"control": near(1e6, seed=1), "free": near(1e6, seed=2), "small": near(1.01e6)}
    found = lines(tmp_path, series | {"dear": near(7e6, 0)})
    assert found[0] == "dear: adds 6.00 ms to a launch (7.00\N{MULTIPLICATION SIGN})."
    assert found[1].startswith("small: adds 1") and found[1].endswith("to a launch (+1.0%).")
    assert found[2:] == ["free: a launch within 0.2%."]


def test_a_rate_is_cut(tmp_path):
    rate = MetricInfo(unit="req/s", better="higher", called="throughput", headline=True)
    (line,) = lines(tmp_path, {"boxed": near(0.8e6, 0)}, rate)
    assert line.startswith("boxed: cuts throughput by 199,") and line.endswith("(-20%).")


def test_an_unsure_figure_gets_its_bound_and_the_time_that_would_settle_it(tmp_path):
    run = stored(tmp_path, {"native": near(1e6), "boxed": near(1e6, 0.1, seed=3)}, metric=LAUNCH)
    found = analyse(run)
    for cell in found.cells:
        cell.seconds = 1
    high = found.cells[1].versus_baseline.interval[1]
    (line,) = cost_lines(found)
    bound = float(line.split("at most ")[1].split("%")[0])
    assert 100 * (high - 1) <= bound < 100 * (high - 1) + 0.11
    assert "min more would settle it" in line


@pytest.mark.parametrize(
    ("every", "factor", "told"),
    [(5, 200, "heavy tail: 6 of 30"), (2, 2, "two groups of times: 15"), (30, 200, None)],
)
def test_a_shape_that_the_ratio_hides_is_told(every, factor, told, tmp_path):
    boxed = [value * (factor if i % every == 0 else 1) for i, value in enumerate(near(1e6, seed=4))]
    (line,) = lines(tmp_path, {"boxed": boxed})
    assert told in line if told else "tail" not in line and "groups" not in line


def test_a_shape_that_the_baseline_shares_is_the_machines(tmp_path):
    machine = [2 if index % 2 else 1 for index in range(30)]
    series = {name: np.multiply(near(1e6, seed=len(name)), machine) for name in ("native", "boxed")}
    (line,) = cost_lines(analyse(stored(tmp_path, series, metric=LAUNCH)))
    assert "groups" not in line and "tail" not in line


def test_unrelated_experiments_hide_no_effect(tmp_path):
    others = {f"other{n}": {"time": near(1, 0.2, 10, n)} for n in range(60)}
    found = several(
        tmp_path, {"time": MetricInfo(unit="ns")}, {"upload": {"time": [3.2, 1.25] * 5}} | others
    )
    assert found.cells[1].versus_baseline.verdict == "worse"
    assert cost_lines(found)[0].startswith("boxed: adds 1.00 ms to upload")


@pytest.mark.parametrize("is_ranked", [True, False])
def test_any_figure_may_lead_where_none_is_named_the_headline(is_ranked, tmp_path):
    metrics = {"parse": MetricInfo(unit="ns", headline=is_ranked), "save": MetricInfo(unit="ns")}
    found = several(tmp_path, metrics, {"job": {"parse": near(1.2), "save": near(30)}})
    assert ("to job save" in cost_lines(found)[0].split(" and ")[0]) != is_ranked
    assert found.cells[-1].versus_baseline.verdict == "worse"


def test_the_overview_keeps_the_largest_effects(tmp_path):
    ratios = {f"job{n}": {"time": near(10 if n == 25 else 1, seed=n)} for n in range(26)}
    found = several(tmp_path, {"time": MetricInfo(unit="ns")}, ratios)
    shown, remark = largest_effects(list(found.figures.values()))
    assert (len(shown), shown[-1][0].experiment) == (MOST_PANELS, "job25")
    assert "largest" in remark


@pytest.mark.parametrize("paired", [True, False])
def test_a_zero_takes_no_verdict_away(paired, tmp_path):
    series = {"native": [0, 1, 2, 3, 4] * 4, "boxed": [198, 202] * 10}
    each = analyse(stored(tmp_path, series, paired=paired)).cells[1].versus_baseline
    assert (each.ratio, each.verdict) == (pytest.approx(100), "worse")
    assert each.interval[0] < 100 < each.interval[1] < 150


def test_a_side_that_is_always_zero_is_told(tmp_path):
    assert "zero" in codes(analyse(stored(tmp_path, {"native": [0] * 12, "boxed": [5] * 12})))
