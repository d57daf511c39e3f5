"""Reading descriptions, and drafting them from headers and notes."""

import re
import tomllib
from pathlib import Path

import pytest
from dropin.walls import PROGRAMS, compile_c
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cli, lacking

from compartbench.errors import InputError
from compartbench.interfaces.description import (
    DescriptionFile,
    find_description,
    load_description,
    read_description,
    resolve,
    shipped,
)
from compartbench.interfaces.drafting import draft, draft_text
from compartbench.interfaces.headers import read_headers
from compartbench.interfaces.vocabulary import VOCABULARY

HEADERS = {"libz": "zlib.h", "libbz2": "bzlib.h", "libexpat": "expat.h", "libzstd": "zstd.h"}
HEADERS |= {"liblzma": "lzma.h"}
NOTES = """[values]
"*.found" = "writes(u8, next, used=result)"
"*.(const char *)" = "guess"
"*.data" = "cookie"
"counter_new.result" = "+new"
"*_free.1" = "+ends"
"unruly_skip.flow" = "guess"
"flow.next" = "consumes(left)"
"*.else" = [-1, "null", "return"]
"""


@pytest.mark.parametrize("name", HEADERS)
def test_a_shipped_description_agrees_with_its_header(name):
    if not Path("/usr/include", HEADERS[name]).exists():
        lacking(f"{HEADERS[name]} is not installed")
    calls = {call.name: call for call in load_description(name).functions}
    flags = ["-DZSTD_STATIC_LINKING_ONLY", "-DXML_DTD", "-DXML_GE=1"]
    header = read_headers([Path(HEADERS[name])], flags, calls)
    assert len(header.functions) > 0.9 * len(calls)
    for declared in header.functions.values():
        call = calls[declared.name]
        pairs = zip(
            (*call.parameters, call.result), (*declared.values, declared.result), strict=True
        )
        for ours, theirs in pairs:
            assert (ours is None) == (theirs is None), declared.name
            if ours and ours.passed_as != "struct":
                found = (ours.size, ours.passed_as == "pointer")
                assert found == (theirs.size, theirs.is_pointer), (declared.name, theirs.name)
            named = (
                re.search(r"(?:reads|updates)\((\w+)", theirs.certain or theirs.guess or "")
                if theirs
                else None
            )
            if named and named[1] in header.structs and ours.kind == "POINTER":
                assert ours.target.size == header.structs[named[1]].size, declared.name


def test_a_library_is_found_by_any_of_its_names():
    names = ["libz", "libz.so.1", "z", "ZLIB", "/usr/lib/libz.so.1.2.13"]
    assert {find_description(name) for name in names} == {shipped()["libz"]}
    with pytest.raises(InputError, match="compartbench describe"):
        find_description("libpng")


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ('f = "(a: reads(u8, size))"', "functions.f: a: unknown name 'size'"),
        ('f = "(a: strnig)"', "Did you mean 'string'"),
        ('f = "(a: ?)"', "replace the ? with a type"),
        ('f = "(a: i32"', "not the end"),
        ('f = "(a: i32, a: i32)"', "a name of its own"),
        ('f = "() -> i32 else null"', "give a number for a number"),
        ('f = "() -> file"', "file cannot come from the library"),
        ('f = "(a: reads(u8, b), b: string)"', "cannot be a length"),
        ('f = "(a: handle(h, end))"', "Did you mean 'ends'"),
        ('f = "(a: string) -> i32 pure"', "at most one number"),
        ('f = "(a: reads(s))"\n[structs]\ns = "inner: s"', "holds itself"),
        ('f = "(a: t)"\n[types]\nt = "reads(t)"', "holds itself"),
        (f'f = "(a: {"reads(" * 50}u8{")" * 50})"', "nested more than 12"),
    ],
)
def test_a_fault_is_named(tmp_path, entries, message):
    (tmp_path / "d.toml").write_text(f'library = "libx.so"\n[functions]\n{entries}\n')
    with pytest.raises(InputError, match=re.escape(message)):
        read_description(tmp_path / "d.toml")


_WORDS = st.sampled_from([*VOCABULARY, "a", "b", "s", "0", "3", "-1", "kept", "when", "result"])
_LABELS = st.sampled_from(["", "", "", "used=", "until=", "at=", "most=", "error=", "like="])
_TERMS = st.recursive(
    _WORDS,
    lambda inner: st.builds(
        lambda word, parts: f"{word}({', '.join(map(''.join, parts))})",
        _WORDS,
        st.lists(st.tuples(_LABELS, inner), max_size=3),
    ),
    max_leaves=5,
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(_TERMS, _TERMS)
def test_any_entry_is_read_or_refused_with_its_place(first, second):
    functions = {"f": f"(a: {first}, b: u32) -> {second}"}
    try:
        read = resolve(DescriptionFile(library="x", structs={"s": "b: u32"}, functions=functions))
    except ValueError as error:
        assert str(error).startswith("functions.f: ")
    else:
        assert len(read.functions[0].parameters) == 2


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("describe")
    compile_c(folder, "-shared", "-fPIC", '-DOWN_SOURCE=""', "-o", "libu.so", PROGRAMS / "unruly.c")
    return folder / "libu.so"


def drafted(library, notes):
    path = library.with_name("notes.toml")
    path.write_bytes(notes if isinstance(notes, bytes) else notes.encode())
    return draft(str(library), [PROGRAMS / "unruly.h"], [], path)


def test_a_draft_marks_what_the_header_cannot_tell(library):
    out = library.with_name("draft.toml")
    said = cli("describe", library, "--header", PROGRAMS / "unruly.h", "-o", out).stdout
    assert "unruly_fill.buffer (char *)" in said
    table = tomllib.loads(out.read_text())
    assert table["unsettled"]["unruly_fill"] == "(buffer: ?, room: i32, claim: i32) -> i32"
    assert table["functions"]["unruly_swap"] == "(pair: pair, more: f32) -> pair"
    assert table["data"] == {"unruly_level": "i32", "unruly_name": "string(optional)"}
    assert "unruly_fill" not in [call.name for call in read_description(out).functions]


def test_notes_settle_it(library):
    done = drafted(library, NOTES)
    assert list(done.questions) == ["unruly_fill"]
    assert done.without_error == ["unruly_swap"]
    functions = done.file.functions
    assert functions["counter_new"] == "(start: i32) -> handle(counter, optional, new) else null"
    assert functions["counter_free"] == "(counter: handle(counter, ends)) -> i32 else -1"
    assert "found: writes(u8, room, used=result)" in functions["unruly_peek"]
    saved_on_windows = b"\xef\xbb\xbf" + NOTES.replace("\n", "\r\n").encode()
    assert draft_text(drafted(library, saved_on_windows)) == draft_text(done)


@pytest.mark.parametrize(
    ("notes", "message"),
    [
        ('[values]\n"unruly_fil.buffer" = "string"', "fits nothing"),
        ('[values]\n"unruly_fill.buffer" = "writes(u8, rom)"', "fits nothing"),
        ('[values]\n"unruly_fill.room" = "string"', "fits nothing"),
        ('[values]\nbuffer = "string"', "FUNCTION.PARAMETER"),
        ('[functions]\nmissing = "()"', "no symbol named missing"),
    ],
)
def test_a_note_that_does_nothing_is_refused(library, notes, message):
    with pytest.raises(InputError, match=message):
        drafted(library, notes)


def test_a_struct_that_the_notes_lay_out_wrongly_is_not_used(library):
    done = drafted(library, '[structs]\npair = "low: i32, high: f32"')
    assert "16 bytes are laid out otherwise" in done.questions["unruly_swap"][0]
