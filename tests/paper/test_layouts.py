"""Layouts over runs whose true values are known."""

import csv
import json
import statistics
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cli, pdflatex

from compartbench.analysis.summary import analyse
from compartbench.errors import InputError
from compartbench.paper.layout import load_layout
from compartbench.paper.published import difference, in_digits_of, read_published
from compartbench.paper.sources import open_paper
from compartbench.paper.units import factor
from compartbench.paper.values import Value
from compartbench.report.paper import records
from compartbench.report.paper.assembling import assemble
from compartbench.results.run import open_run
from compartbench.study.model import LAYOUTS, STUDIES, load_study

HEAD = """
title = "T"
credit = "Their paper"
[configurations]
plain = { mechanisms = "native" }
walled = { mechanisms = "wall", modelled_by = "model", needs = "a board" }
"""
TAKE = 'experiment = "startup", metric = "launch"'
TABLE = f"""
[[items]]
name = "Table 1"
caption = "Launches"
take = {{ {TAKE}, unit = "µs" }}
rows = [{{ configuration = "plain" }}, {{ configuration = "walled" }}]
columns = [{{ title = "Time" }}, {{ title = "Overhead", compare = "overhead" }}]
published.walled = ["1.50 ± 0.0", "40"]
"""


def claim(bounds, more=""):
    take = f'{TAKE}, configuration = "walled", compare = "overhead"{more}'
    return f'[[claims]]\ntext = "C"\ntake = {{ {take} }}\n{bounds}\n'


@pytest.fixture
def assembled(tmp_path):
    def fill(text, *folders, baseline=None):
        (path := tmp_path / "own.paper.toml").write_text(HEAD + text)
        analyses = [analyse(open_run(folder)) for folder in folders]
        return assemble(open_paper(path, analyses, baseline))

    return fill


@pytest.fixture
def filled(assembled):
    return lambda *arguments, **options: records.whole(assembled(*arguments, **options))


def by_place(paper):
    return {(each["row"], each["column"]): each for each in paper["values"]}


def test_ours_stands_beside_the_published_in_the_papers_unit(make_run, filled):
    values = by_place(filled(TABLE, make_run("run", {"native": 1, "wall": 1.5}, noise=0)))
    time, overhead = values["walled", "Time"], values["walled", "Overhead"]
    assert (time["shown"], time["unit"], time["difference"]) == ("1.50 ± 0.0", "µs", "equal")
    assert overhead["value"] == pytest.approx(50) and overhead["unit"] == "% over plain"
    assert (overhead["difference"], overhead["credit"]) == ("+10.0 points", "Their paper")


def test_a_place_that_nothing_fills_says_what_it_needs(make_run, filled):
    paper = filled(TABLE + claim("at_least = 0"), make_run("run", {"native": 1}))
    place = by_place(paper)["walled", "Time"]
    assert (place["value"], place["missing"]) == (None, "walled needs a board")
    assert place["published"] and not place["difference"]
    assert paper["claims"][0]["verdict"] == "not measured here"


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


def table(rows, columns='{ title = "Value" }', take=TAKE):
    head = '[[items]]\nname = "Table 1"\ncaption = "C"\n'
    return f"{head}take = {{ {take} }}\nrows = [{rows}]\ncolumns = [{columns}]\n"


def test_a_curve_has_the_statistic_that_was_asked_for(make_run, filled):
    run = make_run("run", {"native": 1}, noise=0.2, rounds=11)
    times = sorted(each.records[0].values["launch"] for each in open_run(run).rounds())
    rows = '{ title = "sd", statistic = "sd" }, { title = "90th", percentile = 90 }'
    values = filled(table(rows, take=f'{TAKE}, along = "sample"'), run)["values"]
    assert [each["value"] for each in values] == pytest.approx([statistics.stdev(times), times[9]])


@pytest.mark.parametrize("against", ["", ', against = "plain"'])
def test_another_mechanism_is_compared_with_the_baseline_and_not_itself(make_run, filled, against):
    run = make_run("run", {"native": 1, "other": 3}, noise=0)
    [place] = filled(table(f'{{ mechanism = "other", compare = "ratio"{against} }}'), run)["values"]
    assert place["value"] == pytest.approx(3)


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


@pytest.mark.parametrize(("better", "cost"), [("lower", -20), ("higher", 20)])
def test_a_cost_is_positive_where_things_got_worse(make_run, filled, better, cost):
    run = make_run(
        "run", {"native": 1, "wall": 0.8}, noise=0, info={"unit": "ns", "better": better}
    )
    values = by_place(filled(TABLE.replace('"overhead"', '"cost"'), run))
    assert values["walled", "Overhead"]["value"] == pytest.approx(cost)


def test_a_timeline_has_each_stages_own_percentile(make_run, filled):
    run = make_run("run", {"native": 1, "wall": 2}, noise=0.5, rounds=11)
    item = f"""
        [[items]]
        name = "Figure 1"
        caption = "Stages"
        kind = "timeline"
        take = {{ {TAKE} }}
        rows = [{{ title = "10th", percentile = 10 }}, {{ title = "90th", percentile = 90 }}]
        columns = [{{ title = "A: in" }}, {{ title = "B: out", configuration = "walled" }}]
    """
    values = by_place(filled(item, run))
    records = [record for each in open_run(run).rounds() for record in each.records]
    for column, mechanism in (("A: in", "native"), ("B: out", "wall")):
        times = sorted(each.values["launch"] for each in records if each.mechanism == mechanism)
        found = [values[row, column]["value"] for row in ("10th", "90th")]
        assert found == pytest.approx([times[1], times[9]])


def test_nothing_is_guessed_among_several_sizes_or_across_machines(make_run, filled):
    swept = make_run("swept", {"native": 1, "wall": 2}, sizes=[1, 2])
    assert "several values of size" in by_place(filled(TABLE, swept))["plain", "Time"]["missing"]
    here, there = make_run("a", {"native": 1}), make_run("b", {"wall": 2}, host={"name": "two"})
    values = by_place(filled(TABLE, here, there))
    assert values["walled", "Time"]["value"] == pytest.approx(2, rel=0.01)
    assert "different machines" in values["walled", "Overhead"]["missing"]


def test_another_baseline_moves_the_percentages_and_not_the_claims(make_run, filled):
    run = make_run("run", {"native": 1, "wall": 1.5, "other": 3}, noise=0.001)
    paper = filled(TABLE + claim("at_least = 40"), run, baseline="other")
    overhead = by_place(paper)["walled", "Overhead"]
    assert overhead["value"] == pytest.approx(-50, abs=0.1) and overhead["published"] is None
    assert paper["claims"][0]["verdict"] == "agrees"


def test_another_baseline_does_not_take_the_place_of_the_papers(make_run, filled):
    run = make_run("run", {"native": 1, "other": 3}, noise=0)
    text = table('{ title = "Launch" }') + 'published.Launch = "1,000"'
    [place] = filled(text, run, baseline="other")["values"]
    assert (place["value"], place["difference"]) == (1000, "equal")


def test_a_mechanism_that_fills_two_configurations_stands_for_the_first(make_run, filled):
    run = make_run("run", {"native": 1, "wall": 1.5})
    paper = filled('again = { mechanisms = "native" }' + TABLE, run, baseline="native")
    assert paper["baseline"] == "plain" and by_place(paper)["walled", "Overhead"]["published"]


def test_any_report_takes_another_baseline(make_run):
    run = make_run("run", {"native": 1, "control": 1, "wall": 2, "other": 3})
    report = json.loads(cli("report", run, "--baseline", "wall", "--format", "json").stdout)
    ratios = {cell["mechanism"]: cell["ratio"] for cell in report["cells"]}
    assert ratios.pop("wall") is None
    expected = {"native": 0.5, "control": 0.5, "other": 1.5}
    assert ratios == pytest.approx(expected, rel=0.01) and not report["warnings"]
    assert "Did you mean 'wall'" in cli("report", run, "--baseline", "wal", status=2).stderr


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('unit = "µs"', 'unit = "MB"', "Table 1: a figure in 'ns' cannot be printed in 'MB'"),
        ('{ configuration = "walled" }', '{ configuration = "waled" }', "Did you mean 'walled'"),
        (', "40"]', "]", "has 1 cells, not 2"),
        ("published.walled", "published.other", "no such row"),
        ('"40"', '"40,5"', "write a decimal point"),
        ('{ configuration = "plain" }', '"walled"', "2 rows have the title 'walled'"),
        ('"40"]', '"40"]' + TABLE, "2 items have the name 'Table 1'"),
        ('"Overhead"', '"Time"', "2 columns have the title 'Time'"),
        ("published.walled", 'kind = "facts"\noptions.facts.A = "B"\npublished.a', "no such row"),
        ('"40"]', '"40"]\n' + claim("at_least = 2\nat_most = 1"), "at_least is above at_most"),
        (
            '"40"]',
            '"40"]\n[[claims]]\ntext = "C"\ntake.probe = "overflow"\nequals = "contaned"',
            "Did you mean 'contained'",
        ),
        ('caption = "Launches"', 'caption = "L"\nkind = "bar"', "Did you mean 'bars'"),
        ('caption = "Launches"', 'caption = "L"\nkind = "bars"', "different units"),
    ],
)
def test_a_fault_of_the_layout_is_named(make_run, filled, old, new, cause):
    with pytest.raises(InputError, match=cause):
        filled(TABLE.replace(old, new), make_run("run", {"native": 1, "wall": 2}, rounds=2))


def test_an_empty_place_names_its_cause_once(make_run, assembled):
    more = """
        second = { title = "a, that needs b", needs = "a board" }
        third = { mechanisms = "absent" }
    """
    rows = """ "walled", "second", "third", { configuration = "plain", metric = "time" },
        { title = "metered", configuration = "third", needs = "a meter" }"""
    [item] = assembled(more + table(rows), make_run("run", {"native": 1})).items
    assert item.blocks[-1].text == (
        "Not measured here: walled and a, that needs b need a board; third needs a meter; "
        "third was not run; startup has no figure 'time' (it has launch)."
    )


@pytest.mark.parametrize("where", ["rows", "columns", "panels"])
def test_an_optional_line_shows_only_with_a_value(make_run, filled, where):
    text = f"""
        [[items]]
        name = "Table 1"
        caption = "C"
        take = {{ {TAKE} }}
        {where} = ["plain", {{ configuration = "walled", optional = true }}]
    """
    for ratios in ({"native": 1}, {"native": 1, "wall": 2}):
        values = filled(text, make_run(f"of-{len(ratios)}", ratios, noise=0, scale=1))["values"]
        assert [each["value"] for each in values] == list(ratios.values())


def test_a_unit_that_no_heading_can_give_stands_by_its_number(make_run, assembled):
    rows = '{ title = "A", unit = "µs" }, { title = "B", unit = "ns" }'
    columns = '{ title = "Time", statistic = "mean" }, { title = "Added", compare = "difference" }'
    text = table(rows, columns, f'{TAKE}, configuration = "walled"')
    [item] = assembled(text, make_run("run", {"native": 1, "wall": 3}, noise=0)).items
    assert [row[2:] for row in item.blocks[0].rows] == [
        ["3 µs", "2 µs over plain"],
        ["3,000 ns", "2,000 ns over plain"],
    ]


@pytest.mark.parametrize("kind", ["lines", "bars"])
def test_the_spread_of_a_time_stops_at_zero(make_run, assembled, kind):
    run = make_run("run", {"native": 1, "wall": 1}, noise=2)
    [item] = assembled(table('"plain", "walled"') + f'kind = "{kind}"', run).items
    [axes] = item.blocks[0].draw().axes
    highest = max(place.value.number + place.value.sd for place in item.grids[0])
    assert (axes.dataLim.ymin, axes.dataLim.ymax) == pytest.approx((0, highest))


def test_units():
    assert factor("J", "nWh") * 3.6e-6 == pytest.approx(1)
    assert factor("B/s", "Mbit/s") * 125_000 == pytest.approx(1)
    assert factor("W", "BTU/h") == pytest.approx(3.412, abs=1e-3)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.floats(-1e9, 1e9), st.integers(0, 4), st.text(max_size=12))
def test_a_published_cell_equals_what_rounds_to_it_and_nothing_further(number, decimals, junk):
    published = read_published(f"{number:,.{decimals}f}")
    assert difference(Value(number), published) == "equal"
    assert in_digits_of(Value(number), published) == published.text
    assert difference(Value(number + 1.1 * 10**-decimals), published) != "equal"
    try:
        other = read_published(junk)
    except ValueError as error:
        assert "ambiguous" in str(error)
    else:
        assert other is None or other.text == junk.strip()


def test_each_layout_loads_and_belongs_to_a_study():
    used = {load_study(name).layout for name in STUDIES.built_in()} - {None}
    assert used == set(LAYOUTS.built_in())
    assert all(load_layout(path).claims for path in LAYOUTS.built_in().values())


def test_files_like_the_morello_studys_get_its_layout(tmp_path):
    loops = {"outside": [900, 920, 946], "purecap": [1800, 1840, 1892]}
    for place, times in loops.items():
        rows = [f"{n},int,{time}" for n, time in enumerate(times, 1)]
        (tmp_path / f"cpu-{place}.csv").write_text(
            "\n".join(["TrialNum,Operation,CPU Time (ms)", *rows])
        )
    messages = [f"{n},1024,0.00{n},0.010,0.01{n}" for n in range(1, 5)]
    header = "Test,Message Size (Bytes),Write Time (ms),Read Time (ms),Total Time (ms)"
    (tmp_path / "pipe-outside.csv").write_text("\n".join([header, *messages]))
    cli("import", "--out", "run", "a=*-outside.csv", "b=cpu-purecap.csv", cwd=tmp_path)
    cli("report", "run", "--paper", "--format", "tex", "-o", "paper", cwd=tmp_path)

    text, log = pdflatex(tmp_path / "paper", "report")
    assert text and "Schuch and Molina-Jimenez" in text, log
    assert "Table 5: A loop" in text and ": Table 5" not in text
    [figure] = (tmp_path / "paper/report-parts").glob("figure-7*.csv")
    assert figure.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
    outside, inside = csv.DictReader(figure.read_text().splitlines())
    assert (float(outside["value"]), float(inside["value"]), inside["unit"]) == (922, 1844, "ms")
    assert float(outside["sd"]) == pytest.approx(statistics.stdev(loops["outside"]))
    keys = (tmp_path / "paper/report-parts/values.tex").read_text()
    assert r"\cbdefine{Table-5/int/Overhead}{100.00}" in keys
    assert r"\cbdefine{Table-7/3/Write}{0.00300}" in keys


def test_a_run_with_no_layout_is_told_which_there_are(make_run):
    done = cli("report", make_run("run", {"native": 1}, rounds=1), "--paper", status=2)
    assert "--layout" in done.stderr and "morello-compartments" in done.stderr


@pytest.mark.parametrize("name", LAYOUTS.built_in())
def test_each_place_of_a_built_in_layout_has_a_key_of_its_own(make_run, name):
    analyses = [analyse(open_run(make_run("run", {"native": 1}, rounds=2)))]
    values = records.values(assemble(open_paper(LAYOUTS.find(name), analyses)))
    keys = Counter((each["item"], each["panel"], each["row"], each["column"]) for each in values)
    assert keys and not [key for key, count in keys.items() if count > 1]


def test_a_need_that_the_run_meets_is_not_blamed(make_run, filled):
    take = f'{TAKE}, params.size = 1, needs = "a meter"'
    [value] = filled(table('"plain"', take=take), make_run("run", {"native": 1}))["values"]
    assert value["missing"] == "the run has startup, but not with size=1"


def test_only_the_modelled_value_of_a_row_is_called_modelled(make_run, assembled):
    run = make_run("run", {"native": 1, "model": 2}, noise=0)
    text = table('{ title = "Launch", statistic = "mean" }', '"plain", "walled"')
    [[_, source, plain, modelled]] = assembled(text, run).items[0].blocks[0].rows
    assert (source, plain, modelled) == ("here", "1,000", "2,000 (modelled)")


def test_a_narrow_logarithmic_axis_has_two_numbers(make_run, assembled):
    run = make_run("run", {"native": 1, "wall": 1.1})
    text = table('"plain", "walled"') + 'kind = "bars"\noptions.log = true'
    [axes] = assembled(text, run).items[0].blocks[0].draw().axes
    low, high = axes.get_ylim()
    assert sum(low <= tick <= high for tick in axes.get_yticks()) >= 2


@pytest.mark.parametrize("kind", ["bars", "boxes", "timeline"])
def test_a_title_with_an_underscore_in_front_is_in_the_legend(make_run, assembled, kind):
    text = table('"plain", "walled"', '{ title = "_exit" }') + f'kind = "{kind}"'
    figure = assembled(text, make_run("run", {"native": 1, "wall": 2})).items[0].blocks[0]
    [entry] = figure.draw().legends[0].get_texts()
    assert entry.get_text().endswith("_exit")


def test_each_panel_of_a_figure_has_its_numbers_in_a_table(make_run, assembled):
    run = make_run("run", {"native": 1, "wall": 2}, noise=0)
    text = table('{ title = "Launch", statistic = "mean" }')
    text += 'kind = "bars"\npanels = ["plain", "walled"]'
    _, *tables = assembled(text, run).items[0].blocks
    assert [each.rows[0][-1] for each in tables] == ["1,000", "2,000"]
