"""How a layout's figures are drawn."""

import pytest
from layout_text import table


@pytest.mark.parametrize("kind", ["lines", "bars"])
def test_the_spread_of_a_time_stops_at_zero(make_run, assembled, kind):
    run = make_run("run", {"native": 1, "wall": 1}, noise=2)
    [item] = assembled(table('"plain", "walled"') + f'kind = "{kind}"', run).items
    [axes] = item.blocks[0].draw().axes
    highest = max(place.value.number + place.value.sd for place in item.grids[0])
    assert (axes.dataLim.ymin, axes.dataLim.ymax) == pytest.approx((0, highest))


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
