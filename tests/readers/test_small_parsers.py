"""What each small parser reads is what was written."""

import os
from collections import Counter
from datetime import datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compartbench.errors import InputError
from compartbench.interfaces.functions import BUFFERS, SCALARS, Function, parse_function
from compartbench.interfaces.terms import Term, parse_term
from compartbench.observing.decoding import uses_of
from compartbench.paper.published import read_published
from compartbench.results.kdump import read_kdump
from compartbench.sensors.stamps import readings_of
from compartbench.tables import read_table
from compartbench.units import parse_seconds

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=50)
NAMES = st.text("abz_", min_size=1, max_size=4)
DECIMALS = st.builds(lambda n, p: Decimal(n).scaleb(-p), st.integers(0, 10**8), st.integers(0, 4))


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("parsers") / "file"


@SEEDED
@given(st.lists(DECIMALS, min_size=1, max_size=3), st.sampled_from([".,", ",.", ", ", ".'", "."]))
def test_a_number_in_a_table_is_right_or_called_ambiguous(file, numbers, marks):
    spelling = str.maketrans({".": marks[0], ",": marks[1:]})
    rows = "".join(f"x;{f'{number:,f}'.translate(spelling)}\n" for number in numbers)
    file.write_text(f"name;value\n{rows}")
    table = read_table(file, lambda columns: columns[-1].name == "value", "a value")
    try:
        assert table.numbers(table.need("value")) == [float(number) for number in numbers]
    except InputError as error:
        assert "ambiguous" in str(error)


@SEEDED
@given(
    st.datetimes(datetime(2001, 1, 1), datetime(2040, 1, 1)),
    st.sampled_from(["%Y-%m-%dT", "%d.%m.%Y ", "%m/%d/%y ", "%d %b %Y, ", "%Y%m%d_", ""]),
    st.sampled_from(["%H:%M:%S.%f", "%H:%M:%S,%f", "%I:%M:%S.%f %p"]),
)
def test_the_true_time_is_among_the_readings_of_a_stamp(moment, day, clock):
    true = moment.replace(fold=0).timestamp()
    assert [true] in list(readings_of([moment.strftime(day + clock)], near=true))


@SEEDED
@given(
    st.integers(0, 99), st.integers(0, 99), st.sampled_from(["{}h{}m", "{} H {} MIN", "{}h\xa0{}m"])
)
def test_a_duration_is_the_sum_of_its_parts(hours, minutes, form):
    assert parse_seconds(form.format(hours, minutes)) == 3600 * hours + 60 * minutes


@SEEDED
@given(DECIMALS, DECIMALS, st.sampled_from(["{:,f} ± {:f}", "{:f}% +- {:,f}"]))
def test_a_published_cell_keeps_its_numbers_and_digits(mean, sd, form):
    cell = read_published(form.format(mean, sd))
    assert (cell.main.number, cell.sd.number) == (float(mean), float(sd))
    assert cell.main.decimals == -mean.as_tuple().exponent


@SEEDED
@given(
    st.sampled_from([*SCALARS, "void"]),
    NAMES,
    st.lists(st.sampled_from([*SCALARS, *BUFFERS]), max_size=8),
    st.sampled_from([",", " , "]),
)
def test_a_signature_reads_back(result, name, parameters, comma):
    read = parse_function(f" {result} {name} ({comma.join(parameters)})")
    assert read == Function(result, name, tuple(parameters))


def _terms(inner):
    labels = st.just("") | NAMES
    labelled = st.builds(lambda term, label: Term(term.word, term.arguments, label), inner, labels)
    return st.builds(Term, NAMES, st.lists(labelled, max_size=3).map(tuple))


@SEEDED
@given(st.recursive(st.builds(Term, NAMES), _terms, max_leaves=6))
def test_a_term_of_a_description_reads_back(term):
    assert parse_term(str(term)) == term


@SEEDED
@given(st.lists(st.sampled_from([*b'a"\\<>, \n(1\xff\xc3\xa9']), min_size=1, max_size=8).map(bytes))
def test_any_file_name_comes_out_of_strace(name):
    escapes = {34: '\\"', 92: "\\\\", 10: "\\n"}
    quoted = "".join(escapes.get(b, chr(b) if b < 128 else f"\\{b:03o}") for b in name)
    (use,) = uses_of("openat", f'AT_FDCWD</a>, "{quoted}", O_RDONLY', "/elsewhere")
    assert use[1] == f"/a/{os.fsdecode(name)}"


@SEEDED
@given(st.lists(st.tuples(st.sampled_from("12"), st.none() | NAMES), max_size=12))
def test_kdump_finds_each_caller_from_the_calls_in_progress(file, steps):
    stacks, lines, expected = {"1": [], "2": []}, [], Counter()
    for thread, library in [("1", "first"), *steps]:
        stack, head = stacks[thread], f"9 {thread} app USER RTLD: c18n:"
        if library:
            expected[stack[-1] if stack else "/app", library] += 1
            stack.append(library)
            lines.append(f"{head} enter {library} at f (0x1)\n")
        elif stack:
            lines.append(f"{head} leave {stack.pop()} at f\n")
    file.write_text("".join(lines))
    crossings = {edge: count for edge, count in expected.items() if edge[0] != edge[1]}
    assert {(c.caller, c.callee): c.calls for c in read_kdump([file]).calls} == crossings
