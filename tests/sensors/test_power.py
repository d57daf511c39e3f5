import pytest

from compartbench.sensors.power import NoFigureError, PowerLog, energy_figures

IDLE, LOAD = (0, 20), (20, 50)


def watts_at(second):
    """A reading speaks for the second before it."""
    return 3.08 if 20 < second <= 50 else 0.78


def joules_until(second):
    return sum(watts_at(each) for each in range(1, second + 1))


def power_trace(seconds=range(61)):
    return PowerLog(list(seconds), [watts_at(second) for second in seconds])


def refusal(trace, span=LOAD):
    with pytest.raises(NoFigureError) as caught:
        trace.watts(*span)
    return caught.value.code


def test_known_power_gives_its_joules_less_idle():
    figures = energy_figures([power_trace()], IDLE, LOAD, operations=1000)
    assert figures == pytest.approx({"energy": 0.069, "load_power": 3.08, "idle_power": 0.78})


def test_the_parts_of_a_machine_add_up():
    assert energy_figures([power_trace()] * 2, IDLE, LOAD, 1)["energy"] == pytest.approx(138)


@pytest.mark.parametrize("wraps_at", [7, 26.2143, 100, 1e6])
def test_a_counter_that_wraps_gives_the_same_joules(wraps_at):
    counts = [(joules_until(second) + 5) % wraps_at for second in range(61)]
    trace = PowerLog(range(61), counts, is_counter=True, wraps_at=wraps_at)
    assert energy_figures([trace], IDLE, LOAD, 1)["energy"] == pytest.approx(69)


@pytest.mark.parametrize("wraps_at", [None, 262143])
def test_a_counter_that_was_reset_is_refused(wraps_at):
    counts = [joules_until(second) - joules_until(30) * (second >= 30) for second in range(61)]
    assert refusal(PowerLog(range(61), counts, True, wraps_at)) == "sensor-reset"


def test_a_span_too_short_for_the_meter_is_refused():
    assert refusal(power_trace(), (20, 29.9)) == "span-too-short"
    assert power_trace().watts(20, 30) == pytest.approx(3.08)


def test_a_counter_too_coarse_for_the_span_is_refused():
    milliwatt_hours = [joules_until(second) // 36 * 36 for second in range(61)]
    assert refusal(PowerLog(range(61), milliwatt_hours, True)) == "span-too-short"


@pytest.mark.parametrize("missing", [range(30, 36), range(45, 61), range(26)])
def test_a_gap_is_not_filled_in(missing):
    assert refusal(power_trace([s for s in range(61) if s not in missing])) == "sensor-gap"


def test_a_counter_counts_on_through_a_gap():
    seconds = [second for second in range(61) if second not in range(30, 40)]
    trace = PowerLog(seconds, [joules_until(second) for second in seconds], is_counter=True)
    assert trace.watts(*LOAD) == pytest.approx(3.08)


@pytest.mark.parametrize(
    "trace", [PowerLog(range(61), [0] * 61), PowerLog(range(61), [9] * 61, True)]
)
def test_a_sensor_that_stands_still_is_not_zero_watts(trace):
    assert refusal(trace) == "sensor-silent"
