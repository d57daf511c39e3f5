"""Capabilities and the recommendation, on stored runs whose truth is known."""

import json
import re

import pytest
from support import ROOT

import compartbench
from compartbench.analysis.summary import analyse
from compartbench.errors import InputError
from compartbench.probes.capabilities import ABSENT, capabilities
from compartbench.report.output import render
from compartbench.report.terminal import print_summary
from compartbench.results.model import ProbeResult
from compartbench.results.run import open_run
from compartbench.study.options import Options
from compartbench.study.plan import make_plan

OUTCOMES = {"X": "exposed", "C": "contained", "E": "error", "-": "not_applicable"}
OUTCOMES["A"] = "not_applicable"
ROUTES = ("door", "window", "roof")


@pytest.fixture
def probed(make_run):
    """`seen` has a word for each capability, house and then shed, with a letter for each route."""

    def make(seen, ratios=None, *, changes=None, **options):
        probes = {
            f"{capability}-{route}": {"capability": capability, "route": route}
            for capability in ("house", "shed")
            for route in ROUTES
        }
        options |= {} if ratios else {"rounds": 0}
        folder = make_run("run", ratios or dict.fromkeys(seen, 1), **options)
        manifest = json.loads((folder / "manifest.json").read_text()) | {"probes": probes}
        for each in manifest["mechanisms"]:
            each |= (changes or {}).get(each["name"], {})
        (folder / "manifest.json").write_text(json.dumps(manifest))
        results = [
            ProbeResult(
                probe=probe,
                params={},
                mechanism=mechanism,
                outcome=OUTCOMES[letter],
                evidence=ABSENT if letter == "A" else "seen",
            ).model_dump_json()
            for mechanism, words in seen.items()
            for probe, letter in zip(probes, words.replace(" ", ""), strict=False)
        ]
        (folder / "probes.jsonl").write_text("\n".join(results) + "\n")
        return folder

    return make


@pytest.mark.parametrize(
    ("native", "wall", "outcome", "open_routes"),
    [
        ("XXX", "CCC", "blocked", []),
        ("XXX", "CXC", "partly", ["window"]),
        ("XXX", "CXE", "partly", ["window"]),
        ("XXX", "XXX", "open", list(ROUTES)),
        ("XXX", "X-E", "open", ["door"]),
        ("XXX", "CCE", "untested", []),
        ("XXX", "CC-", "untested", []),
        ("XXX", "CC", "untested", []),
        ("XX-", "CC-", "untested", []),
        ("XXA", "CCA", "blocked", []),
        ("XXA", "CC-", "blocked", []),
        ("XXC", "CCC", "blocked", []),
        ("XXC", "XXC", "open", ["door", "window"]),
        ("XXC", "CCX", "partly", ["roof"]),
        ("CCC", "CCC", "untested", []),
    ],
)
def test_a_capability_follows_from_its_routes(probed, native, wall, outcome, open_routes):
    found = compartbench.load_capabilities(probed({"native": native, "wall": wall})).to_dicts()
    assert (found[1]["outcome"], found[1]["open_routes"]) == (outcome, open_routes)
    assert found[0]["outcome"] in ("open", "untested")


def test_a_sandbox_that_comes_first_is_not_taken_for_no_protection(probed):
    folder = probed({"jail": "CCC", "wall": "CCC"}, changes={"jail": {"launch": "jail --"}})
    assert list(compartbench.load_capabilities(folder)["outcome"]) == ["blocked", "blocked"]


def test_one_contained_route_of_an_early_run_blocks_nothing():
    run = open_run(ROOT / "tests/release/format-1/run")
    report = json.loads(render([analyse(run, require=["network"])], "json", None))
    outcomes = {(each["capability"], each["mechanism"]): each for each in report["capabilities"]}
    network = outcomes["network", "seccomp"]
    assert network["contained_routes"] == ["tcp-ipv4"]
    assert network["untried_routes"] == [
        route for route in capabilities()["network"].routes if route != "tcp-ipv4"
    ]
    assert (network["outcome"] == "untested") == bool(network["untried_routes"])
    assert outcomes["read-files", "seccomp"]["open_routes"] == ["path"]
    assert report["surface"] == [] and report["decision"]["required"] == ["network"]


SEEN = {
    "native": "XXX XXX",
    "leaky": "CXC XXX",
    "tight": "CCC XXX",
    "twin": "CCC XXX",
    "vault": "CCC CCC",
    "slow": "CCC CXC",
}
COSTS = {"native": 1, "control": 1, "leaky": 1.1, "tight": 1.5, "twin": 1.52, "vault": 3, "slow": 9}


def test_the_cheapest_that_blocks_is_chosen_and_the_cheaper_ones_are_explained(probed):
    folder = probed(SEEN, COSTS)
    decision = compartbench.load_decision(folder, "House")
    assert (decision["choice"], decision["ties"]) == ("tight", ["twin"])
    assert decision["cheaper"] == [
        {"mechanism": "native", "reason": "leaves house open"},
        {"mechanism": "leaky", "reason": "leaves house open by window"},
    ]
    both = compartbench.load_decision(folder, "house,shed")
    assert (both["choice"], both["ties"]) == ("vault", [])


def test_with_no_requirement_those_that_nothing_beats_are_shown(probed):
    decision = compartbench.load_decision(probed(SEEN, COSTS))
    assert decision["choice"] is None
    assert decision["frontier"] == ["leaky", "tight", "twin", "vault"]


@pytest.mark.parametrize(
    ("cheap", "dear", "unbeaten"),
    [
        ("CXX", "XCX", ["cheap", "dear"]),
        ("CXX", "CCX", ["cheap", "dear"]),
        ("CCX", "CXX", ["cheap"]),
        ("CAX", "CCX", ["cheap"]),
    ],
)
def test_one_that_blocks_in_part_is_beaten_only_route_by_route(probed, cheap, dear, unbeaten):
    seen = {"native": "XXX", "cheap": cheap, "dear": dear}
    folder = probed(seen, {"native": 1, "cheap": 1.2, "dear": 3})
    assert compartbench.load_decision(folder)["frontier"] == unbeaten


def test_a_higher_rate_is_cheaper(probed):
    rates = {name: 1 / cost for name, cost in COSTS.items()}
    folder = probed(SEEN, rates, info={"unit": "1/s", "better": "higher"})
    assert compartbench.load_decision(folder, "house")["choice"] == "tight"


def test_noise_makes_a_tie(probed):
    folder = probed(SEEN, COSTS | {"twin": 1.6}, noise=0.3, rounds=10)
    decision = compartbench.load_decision(folder, "house")
    assert {decision["choice"], *decision["ties"]} == {"tight", "twin"}


@pytest.mark.parametrize(
    "doubt", [{"verified": False}, {"labels": ["emulated"]}, {"labels": ["modelled"]}]
)
def test_a_doubtful_cost_recommends_nothing(probed, doubt):
    folder = probed(SEEN, COSTS | {"tight": 1.2}, changes={"tight": doubt, "vault": doubt})
    decision = compartbench.load_decision(folder, "house")
    assert (decision["choice"], decision["ties"]) == ("twin", [])
    assert decision["cheaper"][-1]["reason"].startswith("blocks it all, but it is labelled")
    assert not {"tight", "vault"} & set(decision["frontier"])
    only = compartbench.load_decision(folder, "shed")
    assert only["choice"] is None and "vault does, but" in only["reason"]


def test_other_work_or_a_failure_recommends_nothing(probed):
    cell = {"experiment": "startup", "params": {"size": 4096}}
    other_work = cell | {"mechanism": "tight", "same_work": False}
    failure = cell | {"mechanism": "twin", "status": "failed"}
    folder = probed(SEEN, COSTS, cells=[other_work], failures=[failure])
    decision = compartbench.load_decision(folder, "house")
    reasons = {each["mechanism"]: each["reason"] for each in decision["cheaper"]}
    assert decision["choice"] == "vault"
    assert reasons["tight"] == "blocks it all, but the startup experiment did other work under it"
    assert reasons["twin"] == "blocks it all, but the startup experiment failed under it"


def test_if_none_blocks_it_the_closest_is_named(probed):
    seen = {name: SEEN[name] for name in ("native", "tight", "slow")}
    folder = probed(seen, {name: COSTS[name] for name in seen})
    decision = compartbench.load_decision(folder, "house,shed")
    assert decision["choice"] is None
    assert decision["reason"].endswith("The closest is slow, which leaves shed open by window.")
    assert "no probe of network" in compartbench.load_decision(folder, "network")["reason"]


def test_probes_alone_name_no_cheapest(probed):
    folder = probed(SEEN)
    decision = compartbench.load_decision(folder, "house")
    assert decision["choice"] is None and len(decision["sufficient"]) == 4
    assert compartbench.load_decision(folder, "shed")["choice"] == "vault"


def test_what_is_required_is_probed_by_every_route():
    study = Options(command=["true"], require=["NETWORK", "read-files"]).to_study()
    probes = {point.workload.name for point in make_plan(study).probes}
    assert probes == {*capabilities()["network"].probes, *capabilities()["read-files"].probes}
    with pytest.raises(InputError, match=r"unknown capability 'netwrk'\. Did you mean 'network'"):
        make_plan(study.changed(require=["netwrk"]))


@pytest.mark.parametrize("format", ["html", "md", "tex", "terminal"])
def test_a_report_leads_with_the_choice_and_keeps_no_score(probed, format, capsys, monkeypatch):
    monkeypatch.setattr("compartbench.report.canvas.render", lambda *_: b"")
    monkeypatch.setenv("COLUMNS", "80")
    analysis = analyse(open_run(probed(SEEN, COSTS)), require=["house"])
    if format == "terminal":
        print_summary(analysis)
        text = capsys.readouterr().out
        assert max(map(len, text.splitlines())) <= 80
    else:
        text = render([analysis], format, None).rpartition("and what it stops")[2]
    text = " ".join(text.split())
    parts = ("Use tight", "leaves house open by window", "Capabilities by mechanism", "startup")
    places = [text.rindex(part) if part == "startup" else text.index(part) for part in parts]
    assert places == sorted(places)
    assert not re.search(r"(?i)contain\w* \d+|\d+ (of \d+ )?probes|\bCount\b", text)


def test_a_wall_around_a_library_says_so(probed):
    folder = probed(SEEN, COSTS, changes={"vault": {"scope": "library"}})
    assert "for a library, though not" in compartbench.load_decision(folder, "shed")["reason"]


def test_a_large_matrix_fits_one_screen(probed, capsys, monkeypatch):
    monkeypatch.setattr("compartbench.report.containment_summary.MOST_ROWS", 1)
    print_summary(analyse(open_run(probed(SEEN | {"broken": "CCE"}))))
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["house", *".pBBBB?"] in lines and ["shed", *"....Bp?"] in lines
    assert any(line[:2] == ["1=native,", "2=leaky,"] for line in lines)


def test_a_cost_within_the_noise_is_not_given_as_a_gain(probed):
    folder = probed(SEEN, COSTS | {"tight": 0.99}, noise=0.1)
    reason = compartbench.load_decision(folder, "house")["reason"]
    assert reason.endswith("blocks house, at no clear cost beside native.")
