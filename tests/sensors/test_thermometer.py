from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compartbench.errors import InputError
from compartbench.sensors.thermometer import read_thermometer_log

BEGAN = datetime(2025, 3, 4, 23, 59, 50)
ZERO = BEGAN.timestamp()
RUN = (ZERO, ZERO + 20)
PLAIN = "time,Temperature (°C)\n" + "".join(
    f"{BEGAN + timedelta(seconds=second)},{20.5 + second}\n" for second in range(21)
)
SCALES = {
    "°C": lambda c: c,
    "℃": lambda c: c,
    "degC": lambda c: c,
    "Celsius": lambda c: c,
    "°F": lambda c: c * 1.8 + 32,
    "K": lambda c: c + 273.15,
    "m°C": lambda c: c * 1000,
}
STAMPS = [str, datetime.isoformat, "{:%d.%m.%Y %H:%M:%S}".format, "{:%H:%M:%S}".format]
STAMPS += [lambda moment: f"{moment.timestamp():.0f}"]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("thermometer") / "log.csv"

    def read(text, **options):
        path.write_bytes(text.encode())
        return read_thermometer_log(path, RUN, **options)

    return read


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    degrees=st.lists(st.integers(-400, 1500).map(lambda x: x / 10), min_size=2, max_size=20),
    unit=st.sampled_from(list(SCALES)),
    heading=st.sampled_from(["Temperature ({})", "T [{}]", "chip {}", "temp_{}", "Temp"]),
    stamp=st.sampled_from(STAMPS),
    marks=st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ",")]),
    top=st.sampled_from(["", "\ufeff", "Thermocouple logger\r\n\r\n"]),
    direction=st.sampled_from([1, -1]),
)
def test_every_spelling_gives_the_same_degrees(
    read, degrees, unit, heading, stamp, marks, top, direction
):
    separator, decimal = marks
    suffix = "" if "{}" in heading else f" {unit}"
    rows = [
        f"{stamp(BEGAN + timedelta(seconds=second))}{separator}"
        + f"{SCALES[unit](celsius):.2f}{suffix}".replace(".", decimal)
        for second, celsius in enumerate(degrees)
    ]
    header = f"{top}Time{separator}{heading.format(unit)}"
    times, found = read("\r\n".join([header, *rows[::direction]]))
    assert times == [ZERO + second for second in range(len(degrees))]
    assert found == pytest.approx(degrees, abs=0.01)


def test_one_of_several_temperatures_is_chosen_by_name(read):
    text = f"Date,Room (°F),T (°C)\n{BEGAN},71.6,50\n{BEGAN + timedelta(seconds=1)},OL,51\n"
    text += f"{BEGAN + timedelta(seconds=2)},73.4,52\n"
    assert read(text, column="t")[1] == [50, 51, 52]
    assert read(text, column="room (°F)") == ([ZERO, ZERO + 2], pytest.approx([22, 23]))
    for wrong in (None, "chip"):
        with pytest.raises(InputError, match=r"--column: 'Room \(°F\)', 'T \(°C\)'"):
            read(text, column=wrong)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (" (°C)", "", "line 2, column 'Temperature': '20.5' needs its unit"),
        ("Temperature (°C)", "Power (W)", "no header"),
        (",22.5", ",-127", "line 4.*'-127' is not between -60 and 200 °C"),
        (",22.5", ",hot", "line 4.*'hot' is not a number"),
        (",22.5", ",22.5 W", "line 4.*needs its unit"),
        ("2025-", "2024-", "it covers 2024-03-04"),
    ],
)
def test_a_bad_log_is_refused_with_its_cause(read, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read(PLAIN.replace(old, new))
