"""CheriBSD's traces, in each form that its kdump has printed."""

import gzip

import pytest
from support import cli
from tracing.traces import counts_in

from compartbench.errors import InputError
from compartbench.results.kdump import looks_like_kdump, read_kdump

FORMS = {
    "earliest": ("enter {b} at {s} (0x4020)", "leave {b} at {s}"),
    "2023": ("enter {b} from {a} at [7] {s} (0x4020)", "leave {b} to {a} at [7] {s}"),
    "2024": ("enter {b} from {a} at [7] {s} (0x4020) (00)", "leave {b} to {a} at [7] {s} (00)"),
    "arrows": (
        "{a} -> {b} at [7] {s} (1f)\nnsp = 0x1 [rwRW,0x0-0x9]\nosp = 0x2\nfp = 0x3",
        "{a} <- {b} at [7] {s} (1f)\nnsp = 0x1 [rwRW,0x0-0x9]\nosp = 0x2\nfp = 0x3",
    ),
}
WORK, MALLOC, UNKNOWN = (
    ("/bench", "libw.so", "work"),
    ("libw.so", "[TCB]", "malloc"),
    ("/bench", "[TCB]", "<unknown>"),
)
STEPS = [(0, WORK), (0, MALLOC), (1, MALLOC), (0, MALLOC), (1, MALLOC), (1, WORK), (0, UNKNOWN)]
EXPECTED = {WORK: 1, MALLOC: 2, UNKNOWN: 1}


def lines(form, head="  812 bench   "):
    return [
        f"{head} USER  RTLD: c18n: {FORMS[form][leaves].format(a=a, b=b, s=s)}\n"
        for leaves, (a, b, s) in STEPS
    ]


def read(tmp_path, text):
    (tmp_path / "dump").write_bytes(text.encode())
    assert looks_like_kdump(tmp_path / "dump")
    return {(c.caller, c.callee, c.symbol): c.calls for c in read_kdump([tmp_path / "dump"]).calls}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("head", ["812 bench", "  812 100233 bench", "812 bench 1700000000.123456"])
def test_every_form(tmp_path, form, head):
    text = "".join(lines(form, head))
    assert read(tmp_path, text) == EXPECTED
    saved = f"\ufeffA title\n\n{head} CALL  getpid\n{text}".replace("\n", "\r\n")
    assert read(tmp_path, saved) == EXPECTED
    assert read(tmp_path, text.replace(" ", "\xa0")) == EXPECTED


def test_threads_have_their_own_callers(tmp_path):
    both = zip(lines("earliest", "812 1 bench"), lines("earliest", "812 2 bench"), strict=True)
    text = "".join(line for pair in both for line in pair)
    assert read(tmp_path, text) == {edge: 2 * calls for edge, calls in EXPECTED.items()}


def test_a_last_line_counts_only_if_it_is_whole(tmp_path):
    text = "".join(lines("2023"))
    assert read(tmp_path, text.rstrip()) == EXPECTED
    assert read(tmp_path, text[:-14]) == {WORK: 1, MALLOC: 2}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("812 bench USER  24 52 54 4c 44\n", "purecap `kdump`"),
        ("\n812 bench USER  RTLD: c18n: something new\n", "line 2: not a transition"),
        ("812 bench USER  RTLD: c18n: " + "a -> " * 9999, "line 1: longer than"),
    ],
    ids=["undecoded", "unknown", "long"],
)
def test_bad_files(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_gzip_is_read_and_its_damage_is_named(tmp_path):
    packed, file = gzip.compress("".join(lines("arrows")).encode()), tmp_path / "dump.gz"
    file.write_bytes(packed * 2)
    assert looks_like_kdump(file)
    assert read_kdump([file]).total == 2 * sum(EXPECTED.values())
    for damaged in packed[:-20], packed[:20] + bytes(30) + packed[50:], packed[:-8] + bytes(8):
        file.write_bytes(damaged)
        assert looks_like_kdump(file)
        with pytest.raises(InputError, match="damaged gzip"):
            read_kdump([file])


def test_calls_within_a_compartment_are_counted_as_left_out(tmp_path):
    inner = "812 bench USER  RTLD: c18n: libw.so -> libw.so at [7] helper (1f)\n"
    assert read(tmp_path, "".join(lines("arrows")) + inner * 3) == EXPECTED
    said = [each.message for each in read_kdump([tmp_path / "dump"]).cautions()]
    assert "Calls within one compartment that are left out: 3." in said


def test_from_import_to_policy(tmp_path):
    cli("import", "--out", tmp_path / "t", "board=/dev/stdin", input="".join(lines("arrows")))
    assert counts_in(tmp_path / "t") == EXPECTED
    done = cli("policy", tmp_path / "t", "--cost", "100ns")
    assert done.stdout == "Version 1\n"
    assert "+400 ns" in done.stderr
    assert "no policy" not in done.stderr
    assert "+10.0%" in cli("policy", tmp_path / "t", "--cost", "100ns", "--time", "4us").stderr


@pytest.mark.parametrize(
    "other",
    ["  812 100123 app 1700000000.123456 0.000012 CALL  read(0x3)", "812 app PSIG  SIGALRM"],
)
def test_a_trace_that_starts_with_many_other_records_is_recognised(tmp_path, other):
    (file := tmp_path / "dump").write_text(f"{other}\n" * 2000 + "".join(lines("arrows")))
    assert looks_like_kdump(file)
