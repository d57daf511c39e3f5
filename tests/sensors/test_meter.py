from datetime import UTC, datetime, timedelta

import pytest

from compartbench.errors import InputError
from compartbench.sensors.meter import read_meter_log
from compartbench.sensors.power import energy_figures

# A day that reads in two ways, and a run that passes midnight.
BEGAN = datetime(2025, 3, 4, 23, 59, 30)
ZERO = BEGAN.timestamp()
RUN = (ZERO, ZERO + 50)


def log(header, row, seconds=range(61)):
    """0.75 W at rest, and 3.25 W for 30 s: 75 J of work."""
    lines, joules = [header], 0
    for second in seconds:
        watts = 3.25 if 20 < second <= 50 else 0.75
        joules += watts
        lines.append(row(BEGAN + timedelta(seconds=second), watts, joules))
    return "\n".join(lines) + "\n"


def joules_in(tmp_path, text, **alignment):
    (tmp_path / "meter.csv").write_text(text, encoding="utf-8")
    trace = read_meter_log(tmp_path / "meter.csv", RUN, **alignment)
    return energy_figures([trace], (ZERO, ZERO + 20), (ZERO + 20, ZERO + 50), 1)["energy"]


def comma(number):
    return f"{number:.3f}".replace(".", ",")


PLAIN = log("time,power (W)", lambda t, w, j: f"{t.isoformat()},{w}")
SPELLINGS = {
    "plain": PLAIN,
    "decimal comma": log("Time;Power [W]", lambda t, w, j: f"{t:%d.%m.%Y %H:%M:%S};{comma(w)}"),
    "quoted comma": log("time,watts", lambda t, w, j: f'{t},"{comma(w)}"'),
    "title and tabs": "Bench meter\n\n"
    + log("TIMESTAMP\tPOWER_MW", lambda t, w, j: f"{t}\t{w * 1000:.0f}"),
    "month first": log("time,power (W)", lambda t, w, j: f"{t:%m/%d/%Y %I:%M:%S %p},{w}"),
    "day first": log("time,power (W)", lambda t, w, j: f"{t:%d/%m/%y %H:%M:%S},{w}"),
    "month by name": log("time,power (W)", lambda t, w, j: f"{t:%d %b %Y %H:%M:%S},{w}"),
    "date apart": log("Date,Time,P (W)", lambda t, w, j: f"{t:%Y/%m/%d},{t:%H:%M:%S.000},{w}"),
    "no date": log("time,power", lambda t, w, j: f"{t:%H:%M:%S},{w} W"),
    "zone": log(
        "time,power (W)",
        lambda t, w, j: f"{t.astimezone(UTC) + timedelta(hours=2):%FT%T}+02:00,{w}",
    ),
    "unix": log("timestamp,power (W)", lambda t, w, j: f"{t.timestamp()},{w}"),
    "unix milliseconds": log(
        "timestamp,power (W)", lambda t, w, j: f"{t.timestamp() * 1000:.0f},{w}"
    ),
    "spreadsheet days": log(
        "time,power (W)", lambda t, w, j: f"{(t - datetime(1899, 12, 30)) / timedelta(1):.10f},{w}"
    ),
    "a total below": PLAIN + "Total,120.75\n",
    "volts and amperes": log("time,Voltage (V),Current (mA)", lambda t, w, j: f"{t},5,{w * 200}"),
    "count": log("time,Energy (mWh)", lambda t, w, j: f"{t},{j / 3.6:.9f}"),
    "newest first": log("time,power (W)", lambda t, w, j: f"{t},{w}", range(60, -1, -1)),
    "two readings a stamp": log("time,power (W)", lambda t, w, j: f"{t},{w + 0.5}\n{t},{w - 0.5}"),
    "a reading missing": PLAIN.replace("00:00:05,3.25", "00:00:05,"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_joules(tmp_path, spelling):
    assert joules_in(tmp_path, SPELLINGS[spelling]) == pytest.approx(75)


@pytest.mark.parametrize("late", [0.25, 0.9])
@pytest.mark.parametrize("heading", ["Power (W)", "Energy (J)"])
def test_stamps_cut_to_whole_seconds_let_in_nothing_from_beyond_a_span(tmp_path, heading, late):
    def joules_until(second):
        return 0.75 * second + 2.5 * min(max(second - 20, 0), 30)

    def row(stamp, *_):
        taken = (stamp - BEGAN).seconds + late
        before = joules_until(taken - 1) if heading == "Power (W)" else 0
        return f"{stamp},{joules_until(taken) - before}"

    assert joules_in(tmp_path, log(f"time,{heading}", row)) == pytest.approx(75)


def test_a_log_on_another_clock_is_aligned(tmp_path):
    elapsed = log(
        "Elapsed (ms),Power (W)", lambda t, w, j: f"{(t - BEGAN).seconds * 1000 + 70},{w}"
    )
    assert joules_in(tmp_path, elapsed, began=ZERO) == pytest.approx(75)
    ahead = log("time,power (W)", lambda t, w, j: f"{t + timedelta(hours=1)},{w}")
    assert joules_in(tmp_path, ahead, ahead=3600) == pytest.approx(75)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAIN.replace("power (W)", "power"), "has no unit"),
        (PLAIN.replace("power (W)", "temperature"), "no header"),
        (PLAIN.replace("power (W)", "voltage (V)"), "voltage and current"),
        (PLAIN.replace("2025-", "2024-"), "it covers 2024-03-04"),
        (PLAIN.replace("2025-03-05T00:00:05", "noon"), "line 37, column 'time': 'noon'"),
        (PLAIN.replace("2025-03-05T00:00:05", "2025-13-45 00:00:05"), "line 37"),
        (PLAIN.replace("00:00:05", "00:00:01"), "line 37: its time is out of order"),
        (PLAIN.replace("00:00:05,3.25", "00:00:05,-3.25"), "-3.25 is no power"),
        (log("time,power (W)", lambda t, w, j: f"{(t - BEGAN).seconds},{w}"), "--began"),
        (log("time,power (W),power (mW)", lambda t, w, j: f"{t},{w},1"), "keep only one"),
        (log("time,power (W)", lambda t, w, j: f"{t},{w}", [5]), "fewer than two"),
    ],
    ids=lambda value: value if len(value) < 50 else "log",
)
def test_a_bad_log_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        joules_in(tmp_path, text)
