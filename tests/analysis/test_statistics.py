import math

import numpy as np
import pytest
from measuring import codes, stored
from scipy import stats

from compartbench.analysis.statistics import holm, median_interval, paired, unpaired
from compartbench.analysis.summary import analyse
from compartbench.measure.precision import Goal, Spread
from compartbench.measure.stopping import limit_reached
from compartbench.results.folder import SAMPLES
from compartbench.results.model import MetricInfo, Record, Round
from compartbench.study.model import Study


def noisy(level, n=30, spread=0.01, seed=0):
    return list(level * np.exp(np.random.default_rng(seed).normal(0, spread, n)))


def by_mechanism(analysis):
    return {cell.mechanism: cell for cell in analysis.cells}


def test_intervals_agree_with_scipy():
    ours, base = np.array(noisy(110, seed=1, spread=0.2)), np.array(noisy(100, seed=2))
    logs = np.log(ours), np.log(base)
    comparison = paired(ours, base, rank_test=True)
    assert comparison.ratio == pytest.approx(stats.gmean(ours / base))
    assert comparison.wilcoxon == pytest.approx(stats.wilcoxon(*logs).pvalue)
    for found, test in (
        (comparison, stats.ttest_rel(*logs)),
        (unpaired(ours[:12], base), stats.ttest_ind(logs[0][:12], logs[1], equal_var=False)),
    ):
        assert np.log(found.interval) == pytest.approx(test.confidence_interval())
        assert found.p == pytest.approx(test.pvalue)


def test_holm_steps_down():
    assert holm([0.04, 0.01, 0.03, 0.005]) == [False, True, False, True]
    assert holm([0.05, 0.02]) == [True, True]


def test_verdicts(tmp_path):
    levels = {"native": 1000, "slow": 1100, "fast": 900, "close": 1010}
    series = {name: noisy(level, seed=level) for name, level in levels.items()}
    series["wild"] = noisy(1000, spread=0.5)
    cells = by_mechanism(analyse(stored(tmp_path, series)))
    found = {name: cell.versus_baseline for name, cell in cells.items()}
    assert found.pop("native") is None
    verdicts = {name: each.verdict for name, each in found.items()}
    assert verdicts == {"slow": "worse", "fast": "better", "close": "same", "wild": "unsure"}
    assert found["close"].p < 0.01
    assert 0.2 < found["wild"].detectable < 0.5


def test_more_is_better_where_the_metric_says_so(tmp_path):
    run = stored(
        tmp_path,
        {"a": noisy(100), "b": noisy(50, seed=1)},
        metric=MetricInfo(unit="B/s", better="higher"),
    )
    assert analyse(run).cells[1].versus_baseline.verdict == "worse"


def test_each_step_is_charged_against_its_parent(tmp_path):
    series = {"native": noisy(100), "box": noisy(200, seed=1), "guest": noisy(600, seed=2)}
    guest = by_mechanism(analyse(stored(tmp_path, series, parents={"guest": "box"})))["guest"]
    assert guest.versus_baseline.ratio == pytest.approx(6, rel=0.02)
    assert guest.versus_parent.ratio == pytest.approx(3, rel=0.02)


def test_pairs_are_by_round_and_nine_give_no_verdict(tmp_path):
    base = [100.0 * 2**number for number in range(10)]
    found = analyse(stored(tmp_path, {"a": base, "b": [None, *(2 * x for x in base[1:])]}))
    comparison = found.cells[1].versus_baseline
    assert comparison.interval == pytest.approx((2, 2))
    assert (comparison.n, comparison.verdict) == (9, None) and "few-rounds" in codes(found)


def test_zero_has_no_ratio(tmp_path):
    assert (
        analyse(stored(tmp_path, {"a": [0.0] * 10, "b": [1.0] * 10})).cells[1].versus_baseline
        is None
    )


@pytest.mark.parametrize("rule", ["iqr", "zscore"])
def test_outliers_go_only_on_request(rule, tmp_path):
    run = stored(tmp_path, {"a": [*(100.5 + n / 10 for n in range(29)), 900.0]})
    kept, dropped = analyse(run, rule), analyse(run, rule, drop_outliers=True)
    assert (kept.cells[0].n, kept.cells[0].outliers, dropped.cells[0].n) == (30, 1, 29)
    assert codes(dropped) - codes(kept) == {"outliers-removed"}


@pytest.mark.parametrize(
    ("code", "series", "rounds"),
    [
        (None, {}, {"runnable": 0.0, "swapped": 0}),
        ("noisy-control", {"control": noisy(1100, seed=1)}, {}),
        ("noisy-control", {"control": noisy(1000, spread=0.5, seed=1)}, {}),
        ("drift", {"native": [1000.5 + 10 * n for n in range(30)]}, {}),
        ("swapping", {}, {"swapped": 5}),
        (None, {}, {"seconds": 1.0, "stolen": 0.04}),
        ("stolen-time", {}, {"seconds": 1.0, "stolen": 0.06}),
        ("loaded", {}, {"runnable": 2.0}),
        ("clock-resolution", {"native": [1000.0, 2000.0] * 15}, {}),
    ],
)
def test_warnings(code, series, rounds, tmp_path):
    found = analyse(stored(tmp_path, {"native": noisy(1000)} | series, rounds=rounds))
    assert codes(found) == {code} - {None}


@pytest.mark.parametrize(("headline", "warned"), [(False, False), (True, True)])
def test_only_a_headline_figure_needs_a_baseline(headline, warned, tmp_path):
    run = stored(tmp_path, {"native": noisy(1000), "monitor": noisy(2000)})
    run.manifest.experiments["work"].metrics["share"] = MetricInfo(unit="ns", headline=headline)
    record = Record(experiment="work", params={}, mechanism="monitor", values={"share": 5.5})
    with (run.folder / SAMPLES).open("a") as file:
        print(Round(round=31, records=[record]).model_dump_json(), file=file)
    assert ("no-baseline" in codes(analyse(run))) == warned


def test_the_rule_never_stops_before_ten_rounds():
    study, goal, spread = Study(budget="1s"), Goal(0.01, 0.05), Spread()
    for _ in range(9):
        spread.add(0)
    assert limit_reached(study, 9, 1e6) is None
    assert not goal.is_met(spread, 0)
    spread.add(0)
    assert (limit_reached(study, 10, 1e6), goal.is_met(spread, 0)) == ("budget", True)
    assert limit_reached(Study(rounds=3), 3, 0) == "rounds"


NOISES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy tails": lambda rng, shape: rng.standard_t(2.5, shape),
    "skewed": lambda rng, shape: rng.lognormal(0, 1, shape) / 2,
    "rare stalls": lambda rng, shape: rng.normal(size=shape) + 20 * (rng.random(shape) < 0.03),
}


@pytest.mark.parametrize("spread", [0.005, 0.015, 0.05])
@pytest.mark.parametrize("noise", NOISES)
def test_intervals_cover_the_truth_under_the_stopping_rule(noise, spread):
    rng, truth, tries, affordable = np.random.default_rng(2026), 1.05, 1500, 60
    covered = 0
    for _ in range(tries):
        # The machine wanders and slows down steadily; each round takes the two in a fresh order.
        drift = np.cumsum(rng.normal(0.001, 0.003, 2 * affordable)).reshape(affordable, 2)
        logs = rng.permuted(drift, axis=1) + spread * NOISES[noise](rng, (affordable, 2))
        base, ours = np.exp(logs[:, 0]), truth * np.exp(logs[:, 1])
        goal, seen, rounds = Goal(0.01, 0.2), Spread(), 0
        while rounds < affordable and not goal.is_met(seen, seen.mean):
            seen.add(math.log(ours[rounds] / base[rounds]))
            rounds += 1
        low, high = paired(ours[:rounds], base[:rounds]).interval
        covered += low <= truth <= high
    print(f"coverage: {covered / tries:.1%}")
    assert math.floor(100 * covered / tries) >= 93


def test_a_medians_interval_takes_the_ranks_of_the_sign_test():
    assert median_interval(np.arange(1.0, 101)) == (40, 61)
    assert median_interval(np.arange(1.0, 7)) == (1, 6)
    assert median_interval(np.arange(1.0, 6)) == (0, np.inf)
