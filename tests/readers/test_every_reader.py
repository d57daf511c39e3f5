"""Two properties of every reader: how a file was saved does not matter, and damage is named."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from readers.samples import SAMPLES

from compartbench.errors import InputError

SEEDED = settings(derandomize=True, database=None, deadline=None)
PIECE = re.compile(r'"[^"\n]*"|[\w.]+|.', re.DOTALL)
STRANGERS = [
    *("", "0", "-1", "1e400", "9" * 30, "nan", "true", "null", "[]", "{}", "[[1]]", '""', '"{"'),
    *('"("', '"\\u0000"', '"界"', '"9 ± x"', ",", ";", "\n", "\x00", "(", "=", '"', "25:61"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("readers")


def read(folder, sample, text):
    path = folder / f"file.{sample.ending}"
    path.write_text(text, encoding="utf-8", newline="")
    return sample.read(path)


@st.composite
def resaved(draw, sample):
    lines = sample.text.splitlines()
    if sample.ending == "csv":
        separator = draw(st.sampled_from([",", ";", "\t", "|", ", "]))
        quote = draw(st.sampled_from(["", '"'])) if separator != ", " else ""
        mark = draw(st.sampled_from(".,")) if separator == ";" else "."
        rows = [line.split(",") for line in lines]
        rows[0] = map(draw(st.sampled_from([str, str.upper, str.lower])), rows[0])
        lines = [separator.join(quote + c.replace(".", mark) + quote for c in row) for row in rows]
        lines = draw(st.sampled_from([[], ["Exported today"], ["# a comment"]])) + lines
    for place in draw(st.lists(st.integers(0, len(lines)), max_size=2)):
        lines.insert(place, "")
    end = draw(st.sampled_from(["\n", "\r\n"]))
    return (
        draw(st.sampled_from(["", "\ufeff"])) + end.join(lines) + draw(st.sampled_from(["", end]))
    )


@st.composite
def damaged(draw, text):
    pieces = PIECE.findall(text)
    places = [place for place, piece in enumerate(pieces) if piece != " "]
    for place in draw(st.lists(st.sampled_from(places), min_size=1, max_size=2)):
        pieces[place] = draw(st.sampled_from(STRANGERS) | st.sampled_from(pieces))
    return "".join(pieces)


@pytest.mark.parametrize("name", SAMPLES)
@settings(SEEDED, max_examples=12)
@given(data=st.data())
def test_how_a_file_was_saved_makes_no_difference(folder, name, data):
    sample = SAMPLES[name]
    assert read(folder, sample, data.draw(resaved(sample))) == read(folder, sample, sample.text)


@pytest.mark.parametrize("name", SAMPLES)
@settings(SEEDED, max_examples=50)
@given(data=st.data())
def test_a_damaged_file_is_read_or_refused_by_name(folder, name, data):
    sample = SAMPLES[name]
    try:
        read(folder, sample, data.draw(damaged(sample.text)))
    except InputError as error:
        assert f"file.{sample.ending}" in str(error)


@pytest.mark.parametrize(
    ("name", "usual", "typed"),
    [
        ("study", "1m30s", "1M 30S"),
        ("mechanism", '"Linux"', '"linux"\nparent = "Native"'),
        ("mechanism", "2ms", "2000\N{GREEK SMALL LETTER MU}s"),
        ("experiment", '"higher"', '"Higher"'),
        ("description", "a: u32", "a:\xa0u32"),
        ("description", "constant", "CONSTANT"),
    ],
)
def test_a_value_as_people_type_it(folder, name, usual, typed):
    sample = SAMPLES[name]
    assert usual in sample.text
    changed = read(folder, sample, sample.text.replace(usual, typed))
    assert changed == read(folder, sample, sample.text)


def test_a_study_spares_a_mechanism_in_any_letter_case(folder):
    text = SAMPLES["study"].text.replace('without = "seccomp"', 'without = "SecComp"')
    (entry,) = read(folder, SAMPLES["study"], text).experiments
    assert (entry.is_for("native"), entry.is_for("seccomp")) == (True, False)


@pytest.mark.parametrize(
    ("name", "text", "shown"),
    [
        ("profile", "network =\xa0true\r\n", "'network =\\xa0true'"),
        ("study", "```toml\nrounds = 1\n```\n", "'```toml'"),
        ("seccomp", '{\n// all\n"defaultAction": "SCMP_ACT_ALLOW"}', "'// all'"),
        ("seccomp", "\n", "the file is empty"),
    ],
)
def test_a_syntax_error_shows_its_line(folder, name, text, shown):
    with pytest.raises(InputError) as refusal:
        read(folder, SAMPLES[name], text)
    assert str(refusal.value).endswith(shown)
