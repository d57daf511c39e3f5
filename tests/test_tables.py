import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compartbench import tables
from compartbench.errors import InputError

UNITS = {"ms": 1.0, "us": 0.001}


def times(tmp_path, text):
    path = tmp_path / "t.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    table = tables.read_table(path, lambda row: "time" in [c.name for c in row], "a Time column")
    return table.numbers(table.need("time"), UNITS)


@pytest.mark.parametrize(
    "text",
    [
        "n,Time (ms)\n1,0.5\n2,1234.5\n",
        "\ufeffN , TIME [ms] \r\n1, 0.5\r\n\r\n,\r\n2, 1234.5",
        "n;time (ms)\r1;0,5\r2;1.234,5\r",
        "n;time (ms)\n1;0,5\n2;1\u202f234,5\n",
        'n,time (ms)\n1,"0,5"\n2,"1234,5"\n',
        'n,time (ms),\n1,.5,\n2,"1,234.5",\n',
        "sep=;\nA title, with a comma;\n\nn;time (ms)\n1;5E-1\n2;1234.5\n",
        "```csv\nn\ttime\n-\tms\n1\t0.5\n2\t1234.5\n```\n",
        "n,time (ms)\n1,500 µs\nn,time (ms)\n# a note\n2,1234.5ms\n",
    ],
)
def test_spellings_give_the_same_numbers(tmp_path, text):
    assert times(tmp_path, text) == [0.5, 1234.5]


def test_another_column_settles_the_decimal_mark(tmp_path):
    assert times(tmp_path, "x;time (ms)\n0,5;1.024\n") == [1024]
    assert times(tmp_path, "x;time (ms)\n0.5;1.024\n") == [1.024]
    assert times(tmp_path, "x,time (ms)\n1,1.024\n2,\n3,N/A\n") == [1.024, None, None]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("n,time (ms)\n", "no rows"),
        ("a,b\n1,2\n", "Expected a Time column"),
        ("n;time (ms)\n1;1.024\n", "line 2.*ambiguous"),
        ('n,time (ms)\n1,"1,024"\n', "ambiguous"),
        ("n;time (ms)\n1;0.5\n2;0,5\n", "mixes decimal points and commas"),
        ("n,time (ms)\n1,0,5\n", "line 2: 3 cells"),
        ("n,time (ms),x\n1,2,3\n1,0", "line 3: 2 cells"),
        ("n,time (ms)\n\n1,about 3\n", "line 3.*not a number"),
        ("n,time (ms)\n1,inf\n", "not a number"),
        ("n,time (ms)\n1,1 2\n", "not a number"),
        ("n,time (ms)\n1,1e999\n", "too large"),
        ("n,time\n1,2\n", "no unit"),
        ("time (ms),Time (ms)\n1,2\n", "two columns"),
        ('n,time (ms)\n1,"2\n2,3\n', "line 2: not valid CSV"),
        ("n,time (ms)\n1,2\n".encode("utf-16"), "UTF-8"),
        pytest.param("n,time (ms)" + "\n" * 4_000_001, "limit", id="lines"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        times(tmp_path, text)


@settings(derandomize=True, database=None, max_examples=100, deadline=None)
@given(st.text("'=+-@\ta1", max_size=5))
def test_text_is_never_a_formula_and_comes_back(text):
    written = tables.spreadsheet_text(text)
    assert not written.startswith(tuple("=+-@\t"))
    assert tables.from_spreadsheet_text(written) == text
