"""A layout's tables, over runs whose true values are known."""

import json
import statistics

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from layout_text import TABLE, TAKE, by_place, claim, table
from support import cli

from compartbench.errors import InputError
from compartbench.paper.published import difference, in_digits_of, read_published
from compartbench.paper.units import factor
from compartbench.paper.values import Value
from compartbench.results.run import open_run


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


def test_a_need_that_the_run_meets_is_not_blamed(make_run, filled):
    take = f'{TAKE}, params.size = 1, needs = "a meter"'
    [value] = filled(table('"plain"', take=take), make_run("run", {"native": 1}))["values"]
    assert value["missing"] == "the run has startup, but not with size=1"


def test_only_the_modelled_value_of_a_row_is_called_modelled(make_run, assembled):
    run = make_run("run", {"native": 1, "model": 2}, noise=0)
    text = table('{ title = "Launch", statistic = "mean" }', '"plain", "walled"')
    [[_, source, plain, modelled]] = assembled(text, run).items[0].blocks[0].rows
    assert (source, plain, modelled) == ("here", "1,000", "2,000 (modelled)")
