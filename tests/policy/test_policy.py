"""Proposals, checks and predictions, on traces whose answers are known."""

import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import cli, need
from tracing.traces import stored, trace_of

from compartbench.errors import InputError
from compartbench.policy import advice, naming
from compartbench.policy.builtin import PURE, built_in_home
from compartbench.policy.constraints import Constraints, parse_constraints
from compartbench.policy.grammar import parse, render
from compartbench.policy.placement import Placement
from compartbench.policy.proposal import propose

FIXTURES = Path(__file__).parent / "fixtures"
# CheriBSD's grammar, written a second time, and not from our parser.
NAME = rb"[^\n]{0,127}\n"
GRAMMAR = re.compile(
    rb"Version 1\n(?:\n*(?:compartment %b|caller %b(?:trust|import)\n|callee %b(?:export to %b)*)"
    rb"(?:\t%b)*)*" % ((NAME,) * 5)
)
SERVER = trace_of(
    [
        ("/app", "libssl.so.3", "SSL_read", 100),
        ("libssl.so.3", "libcrypto.so.3", "EVP_Cipher", 1000),
        ("libcrypto.so.3", "libc.so.6", "memcpy", 5000),
        ("libcrypto.so.3", "libc.so.6", "memcmp", 300),
        ("/app", "libc.so.6", "malloc", 50),
        ("/app", "libz.so.1", "inflate", 400),
        ("/app", "libstdc++.so.6", "_Znwm", 10),
        ("libpthread.so.0", "libc.so.6", "clone", 7),
    ],
    {
        "libssl.so.3": "openssl",
        "libcrypto.so.3": "openssl",
        "libstdc++.so.6": "gcc",
        "libgcc_s.so.1": "gcc",
    },
    cpu=1e6,
    units=10,
    unit="request",
)
PROPOSED = (
    "Version 1\n\ncompartment gcc\n\tlibstdc++.so.6\n\n"
    "compartment openssl\n\tlibcrypto.so.3\n\tlibssl.so.3\n\ncaller *\ntrust\n\tmemcmp\n"
)


@pytest.fixture
def folder(tmp_path):
    return stored(tmp_path / "trace", SERVER)


def row(text, name):
    return next(line for line in text.splitlines() if line.startswith(name)).split()


def test_the_proposal_to_the_byte_and_its_prediction(folder):
    done = cli("policy", folder, "--cost", "50ns..150ns")
    assert done.stdout == PROPOSED
    assert row(done.stderr, "no policy")[2:] == [
        "8",
        "6,867",
        "687",
        "+68.7%",
        "(34.3%",
        "to",
        "103%)",
    ]
    assert row(done.stderr, "default")[1:5] == ["7", "1,860", "186", "+18.6%"]
    assert row(done.stderr, "proposal")[1:5] == ["6", "560", "56.0", "+5.60%"]
    assert "silently ignores" in done.stderr
    assert "Assumptions" in done.stderr


def answer(folder, **options):
    return advice.advise(advice.ask(folder, **options))


def test_a_budget_merges_no_more_than_it_must_and_says_what_is_lost(folder):
    found = answer(folder, cost="100ns", most_overhead="2%")
    assert "compartment app+libz\n\t/app\n\tlibz.so.1\n" in found.policy
    (merge,) = [line for line in found.explanation if str(line).startswith("Merged")]
    assert "400 crossings" in merge
    assert "/app now reaches libz.so.1" in merge
    assert not found.failures


def test_a_budget_that_cannot_be_met_gives_nothing_up(folder):
    done = cli(
        "policy", folder, "--cost", "100ns", "--max-overhead", "2%", "--isolate", "z", status=1
    )
    assert done.stdout == PROPOSED
    assert "still +4.50%" in done.stderr


@pytest.mark.parametrize(
    "pair", ["ssl,crypto", "LibSSL.so.3, /usr/lib/libcrypto.so", "*ssl*,*crypto"]
)
def test_libraries_are_named_as_people_name_them(folder, pair):
    assert "openssl" not in answer(folder, apart=[pair]).policy


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"isolate": ["libsl.so.3"]}, "Did you mean 'libssl.so.3'"),
        ({"apart": ["ssl"]}, "two or more"),
        ({"apart": ["ssl,libssl"]}, "from itself"),
        ({"apart": ["libc,libpthread"]}, "built-in"),
        ({"most_overhead": "5%"}, "needs --cost"),
        ({"most_overhead": "5"}, "ambiguous"),
        ({"cost": "200"}, "a unit"),
        ({"cost": "nowhere"}, "not a run folder"),
    ],
)
def test_bad_constraints(folder, options, cause):
    with pytest.raises(InputError, match=cause):
        answer(folder, **options)


def test_names_group_only_what_no_package_accounts_for():
    names = [
        "libfoo_a.so",
        "libfoo++.so.1",
        "libfoobar.so",
        "libnss3.so",
        "libnss3_x.so",
        "/libfoo",
    ]
    trace = trace_of([], dict.fromkeys(names, "") | {"libnss3.so": "nss"})
    (group,) = propose(trace, Constraints()).policy.compartments
    assert (group.name, group.libraries) == ("foo", ["libfoo++.so.1", "libfoo_a.so"])


def test_a_pure_name_in_another_library_is_not_trusted():
    calls = [("/a", "libc.so.6", "abs", 9), ("/a", "libc.so.6", "index", 9)]
    trace = trace_of([*calls, ("/a", "libdb.so", "index", 1), ("/a", "libc.so.6", "strtol", 99)])
    assert propose(trace, Constraints()).trusted == {"abs": 9}


def test_a_targets_own_names(folder, tmp_path):
    need("readelf")
    (tmp_path / "usr/lib").mkdir(parents=True)
    for name in ("libssl.so.30", "libcrypto.so.30", "libc++.so.1", "libcxxrt.so.1"):
        build = ["cc", "-shared", "-xc", "/dev/null", f"-Wl,-soname,{name}", "-o"]
        subprocess.run([*build, tmp_path / f"usr/lib/{name}.0"], check=True)
    done = cli("policy", folder, "--target", tmp_path)
    expected = PROPOSED.replace(".so.3", ".so.30").replace(
        "stdc++.so.6", "c++.so.1\n\tlibcxxrt.so.1"
    )
    assert done.stdout == expected
    assert "silently ignores" not in done.stderr
    (tmp_path / "linux").write_text(PROPOSED)
    checked = cli("policy", folder, "--target", tmp_path, "--check", tmp_path / "linux").stdout
    assert "'libssl.so.3' is not on the target. It has libssl.so.30." in checked


def test_a_written_policy_is_scored_and_its_silent_mistakes_are_named(folder, tmp_path):
    path = tmp_path / "mine"
    path.write_text(
        "Version 1\ncompartment tls\n\tlibssl.so.30\n\tlibcrypto.so.3\n\tlibzz.so.1\n\tlibc.so.7\n"
        "\tlibz.so.1 \ncompartment main\n\t/app\ncaller main\ntrust\n\tinflate\n\tmemcmp\n"
    )
    text = cli("policy", folder, "--check", path).stdout
    assert row(text, "mine")[2] == "460"
    for doubt in (
        "scored as libssl.so.3",
        "'libzz.so.1' is not in the trace",
        "[TCB]",
        "white space",
    ):
        assert doubt in text
    assert (
        "to stay apart"
        in cli("policy", folder, "--check", path, "--apart", "ssl,crypto", status=1).stderr
    )
    path.write_text(path.read_text() + "callee [TCB]\nexport to tls\n\tmalloc\n\tmemcmp\n")
    (failure,) = advice.check(advice.ask(folder), path).failures
    assert failure.startswith("/app calls malloc")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"", "line 1: the file must start"),
        (b"Version 1", "line 1: the last line needs"),
        (b"\xef\xbb\xbfVersion 1\n", "byte-order mark"),
        (b"Version 1\r\n", "carriage return"),
        (b"Version 1\r", "carriage return"),
        (b"Version 1\n\n", "line 2: .* blank line at the end"),
        (b"Version 1\n# note\n", "line 2: .* no comments"),
        (b"Version 1\ncompartment a\n  liba.so\n", "line 3: indent"),
        (b"Version 1\ncompartment a\n\n\tliba.so\n", "line 4: an item must follow"),
        (b"Version 1\ncompartment " + b"a" * 128 + b"\n", "127 bytes"),
        (b"Version 1\ncaller a\ntrust\ncompartment a\n", "line 2: unknown compartment 'a'"),
        (b"Version 1\ncaller *\ntrust\nimport\n", "line 4: expected 'compartment"),
    ],
)
def test_what_cheribsd_refuses(text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text)


LINES = [b"\n", b"compartment [TCB]\n", b"caller *\n", b"callee [TCB]\n", b"trust\n", b"import\n"]
LINES += [b"export to [TCB]\n", b"\tname\n", b"\t" + b"n" * 127 + b"\n", b"\t" + b"n" * 128 + b"\n"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(LINES), max_size=6), st.sampled_from([b"", b"", b"", b"\tname"]))
def test_the_parser_accepts_the_grammar_and_nothing_else(lines, ending):
    text = b"Version 1\n" + b"".join(lines) + ending
    try:
        accepted = bool(parse(text))
    except InputError:
        accepted = False
    assert accepted == bool(GRAMMAR.fullmatch(text))


USUAL = ["/app", "libc.so.6", "libgcc_s.so.1", "libstdc++.so.6", "libfoo.so.1", "libfoo.so.2"]
USUAL += ["libfoo_a.so", "libfoo_b.so", "libbar.so", "foo", "*", "lib" + "x" * 130, "lib\nfoo.so"]
NAMES = st.sampled_from(USUAL) | st.text(st.characters(codec="utf-8"), min_size=1, max_size=50)
PACKAGES = st.sampled_from(["", "one", "two", "[TCB]", "*", "a\nb", "é" * 99])


@st.composite
def cases(draw):
    packages = draw(st.dictionaries(NAMES, PACKAGES, min_size=3, max_size=10))
    name = st.sampled_from(sorted(packages))
    symbol = st.sampled_from(["work", "memcmp", "memcpy", "malloc"])
    calls = draw(st.lists(st.tuples(name, name, symbol, st.integers(1, 100)), min_size=3))
    apart = draw(st.lists(st.lists(name, min_size=2, max_size=2, unique=True), max_size=3))
    isolated = draw(st.sets(name, max_size=2))
    return trace_of(calls, packages), isolated, apart, draw(st.none() | st.integers(0, 300))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(cases())
def test_every_proposal_parses_and_keeps_the_users_constraints(case):
    trace, isolated, apart, budget = case
    constraints = Constraints(
        frozenset(isolated), tuple((frozenset([a]), frozenset([b])) for a, b in apart)
    )
    assume(not constraints.broken_by(Placement(parse(b"Version 1\n")), trace.names))
    proposal = propose(trace, constraints, budget)
    known = {"libfoo.so.9", "libfoo_a.so.1", "libbar.so", "libc++.so.1"}
    assert GRAMMAR.fullmatch(render(naming.rename(proposal.policy, trace.names, known)[0]).encode())
    text = render(proposal.policy).encode()
    assert GRAMMAR.fullmatch(text)
    policy = parse(text)
    listed = [name for each in policy.compartments for name in each.libraries]
    assert len(listed) == len(set(listed))
    assert not any(map(built_in_home, listed))
    assert len({each.name for each in policy.compartments}) == len(policy.compartments)
    assert {symbol for rule in policy.callers for symbol in rule.symbols} <= PURE
    for each in policy.compartments:
        assert len(each.libraries) == 1 or not isolated & set(each.libraries)
        assert not any({a, b} <= set(each.libraries) for a, b in apart)
    placement = Placement(policy)
    assert not constraints.broken_by(placement, trace.names)
    if budget is not None and proposal.fewest is None:
        assert placement.traffic(trace.calls).total() <= budget


def test_a_renaming_never_joins_what_is_to_stay_apart():
    trace = trace_of([], {"libssl.so.1": "old", "libold.so": "old", "libssl.so.3": "new"})
    policy = propose(trace, parse_constraints(trace.names, ["libssl.so.3"], [])).policy
    renamed, notes = naming.rename(policy, trace.names, {"libssl.so.30", "libold.so"})
    assert [each.libraries for each in renamed.compartments] == [["libold.so"]]
    assert "libssl.so.30" in notes[-1]


def test_the_stored_format_is_still_read():
    assert cli("policy", FIXTURES / "trace-format-1").stdout == PROPOSED


def test_the_report_shows_figures_and_keeps_names_as_text(tmp_path):
    trace = SERVER.model_copy(update={"system_call_pairs": [90.0, 110.0]}, deep=True)
    trace.calls[0].symbol = trace.calls[0].callee = "<script>$x$"
    page = cli("report", stored(tmp_path / "t", trace), "--format", "html").stdout
    assert "<script>$x$" not in page
    for text in ("&lt;script&gt;$x$", "Calls before any policy", "under the proposal", "+68.7%"):
        assert text in page
