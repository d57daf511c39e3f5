import math

import pytest

from compartbench.analysis.thermal import burn_of, points, with_gaps
from compartbench.results.model import Record


def burn(seconds):
    """40 °C, then 3 K more each second for 10 s, then cooling with a time constant of 4 s."""

    def degrees(t):
        return 40 + (3 * max(t, 0) if t <= 10 else 30 * math.exp(-(t - 10) / 4))

    readings = [{"time": t * 1e9, "temperature": degrees(t)} for t in seconds]
    markers = {"start": 5, "stop": 5 + 10**10}
    return Record(experiment="burn", params={}, mechanism="m", markers=markers, readings=readings)


def test_recovery_is_when_a_tenth_of_the_rise_is_left():
    found = burn_of(burn([t / 4 for t in range(-8, 120)]))
    assert (found.before, found.peak) == (40, 70)
    assert found.recovery / 1e9 == pytest.approx(4 * math.log(10), abs=0.25)


def test_a_recovery_that_was_not_seen_is_not_guessed():
    assert burn_of(burn(range(-2, 15))).recovery is None


def test_a_line_breaks_at_a_gap():
    broken = with_gaps(points(burn([0, 0.25, 0.5, 3, 3.25]), "temperature"))
    assert [math.isnan(value) for _, value in broken] == [False] * 3 + [True] + [False] * 2
