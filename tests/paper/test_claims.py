"""What settles a paper's claim, and what must not."""

import pytest
from layout_text import TABLE, TAKE, by_place, claim

from compartbench.results.run import open_run


@pytest.mark.parametrize("statistic", ["mean", "median"])
@pytest.mark.parametrize(
    ("bounds", "verdict"),
    [
        ("at_least = 30\nat_most = 70", "agrees"),
        ("at_most = 30", "differs"),
        ("at_least = 53", "not measured here"),
    ],
)
def test_a_claim_is_judged_on_its_whole_interval(make_run, filled, bounds, verdict, statistic):
    run = make_run("run", {"native": 1, "wall": 1.5}, noise=0.05)
    [judged] = filled(claim(bounds, f', statistic = "{statistic}"'), run)["claims"]
    assert judged["verdict"] == verdict, judged


@pytest.mark.parametrize("compare", ["overhead", "difference", ""])
@pytest.mark.parametrize("bounds", ["at_least = 0", "at_most = 0"])
def test_one_sample_settles_no_claim(make_run, filled, compare, bounds):
    run = make_run("run", {"native": 1, "wall": 1.5}, rounds=1)
    [judged] = filled(claim(bounds).replace("overhead", compare), run)["claims"]
    assert judged["verdict"] == "not measured here"
    assert judged["reason"].startswith("Too few samples")


@pytest.mark.parametrize(
    "more",
    [
        "percentile = 50",
        "percentile = 99",
        'statistic = "max"',
        'statistic = "sd"',
        'along = "sample"',
        'along = "sample", at = 1',
        'against = { configuration = "plain", statistic = "min" }',
    ],
)
@pytest.mark.parametrize("compare", ["overhead", "difference"])
def test_noise_settles_no_claim(make_run, filled, compare, more):
    run = make_run("run", {"native": 1, "wall": 1}, noise=0.2, rounds=12)
    [judged] = filled(claim("at_least = 0", f", {more}").replace("overhead", compare), run)[
        "claims"
    ]
    assert judged["verdict"] == "not measured here", judged


@pytest.mark.parametrize("compare", ["overhead", "difference"])
@pytest.mark.parametrize(
    ("others", "ratio", "verdict"),
    [(0, 1.2, "agrees"), (6, 1.2, "not measured here"), (6, 3, "agrees")],
)
def test_the_schedulers_favour_settles_no_claim(make_run, filled, compare, others, ratio, verdict):
    run = make_run("run", {"native": 1, "wall": ratio}, other_tasks=others, cores=2)
    [judged] = filled(claim("at_least = 0").replace("overhead", compare), run)["claims"]
    assert judged["verdict"] == verdict, judged


def test_a_percentiles_interval_is_that_of_its_ranks(make_run, filled):
    run = make_run("run", {"native": 1}, noise=0.2, rounds=100)
    ranked = sorted(each.records[0].values["launch"] for each in open_run(run).rounds())
    # Of 100 samples, the 84th and the 96th hold the 90th percentile 95 times in 100.
    bounds = [(ranked[83], ranked[95]), (ranked[84], ranked[95]), (ranked[83], ranked[94])]
    claims = "".join(
        f'[[claims]]\ntext = "C"\ntake = {{ {TAKE}, percentile = 90 }}\n'
        f"at_least = {low}\nat_most = {high}\n"
        for low, high in bounds
    )
    verdicts = [each["verdict"] for each in filled(claims, run)["claims"]]
    assert verdicts == ["agrees", "not measured here", "not measured here"]


@pytest.mark.parametrize(
    ("mechanism", "labels", "label"),
    [
        ("model", [], "modelled"),
        ("wall", ["emulated"], "emulated"),
        ("wall", ["unverified"], "unverified"),
    ],
)
def test_a_stand_in_is_labelled_and_settles_no_claim(make_run, filled, mechanism, labels, label):
    run = make_run("run", {"native": 1, mechanism: 1.5}, labels=labels)
    paper = filled(TABLE + claim("at_least = 0"), run)
    assert by_place(paper)["walled", "Time"]["labels"] == [label]
    assert paper["claims"][0]["verdict"] == "not measured here"


def test_a_quick_run_settles_only_what_a_probe_shows(make_run, filled):
    run = make_run("run", {"native": 1, "wall": 1.5}, quick=True, probes={"native": "exposed"})
    probed = '[[claims]]\ntext = "P"\ntake.probe = "overflow"\nequals = "exposed"'
    timed, probed = filled(claim("at_most = 0") + probed, run)["claims"]
    assert (timed["verdict"], probed["verdict"]) == ("not measured here", "agrees")
    assert "quick run" in timed["reason"]
