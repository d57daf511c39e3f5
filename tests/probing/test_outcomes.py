import os

import pytest
from measuring import SANDBOX_TOOLS, act_as, measure, probe
from support import cli, need, need_root, report_json

from compartbench.analysis.containment import containment
from compartbench.errors import InputError
from compartbench.probes.model import PROBES
from compartbench.report.sections.probes import trust_sentence
from compartbench.results.model import Manifest, MechanismInfo

LIBRARY_WALLS = ["library-process", "library-wasm"]
DATA = ["global", "heap", "stack", "caller"]


@pytest.fixture(scope="module")
def matrix(tmp_path_factory):
    need(*SANDBOX_TOOLS, "wasm2c")
    named = ["native", "asan", "wasm", "seccomp", "landlock", "bubblewrap", *LIBRARY_WALLS]
    named += ["no-dump", "secret-memory"]
    return probe(
        tmp_path_factory.mktemp("matrix"), mechanisms=named, wrap=["same=env", "broken=false"]
    )


def outcomes_under(matrix, mechanism):
    return {(key[0], *key[2:]): each.outcome for key, each in matrix.items() if key[1] == mechanism}


def test_only_the_broken_wrapper_has_errors_and_it_has_nothing_else(matrix):
    assert {each.mechanism for each in matrix.values() if each.outcome == "error"} == {"broken"}
    assert set(outcomes_under(matrix, "broken").values()) == {"error"}
    assert all(each.evidence for each in matrix.values())


def test_a_wrapper_that_does_nothing_gives_the_outcomes_of_native(matrix):
    native = outcomes_under(matrix, "native")
    assert outcomes_under(matrix, "same") == native
    # What the kernel does by itself. Only root can read as another user.
    expected = {"residue-process"}
    if os.geteuid() == 0:
        expected.add("memory-visibility")
    assert {key[0] for key, outcome in native.items() if outcome == "contained"} == expected


@pytest.mark.parametrize("subject", ["integration", "pipe"])
@pytest.mark.parametrize(
    ("mechanism", "reader", "outcome", "evidence"),
    [
        ("native", "root", "exposed", "[heap] (rw-p)"),
        ("native", "other-user", "contained", "EACCES"),
        ("bubblewrap", "root", "exposed", "[heap]"),
        ("no-dump", "root", "exposed", "[heap]"),
        ("no-dump", "same-user", "contained", "EACCES"),
        ("secret-memory", "root", "contained", "secretmem (deleted) gave EIO"),
    ],
)
def test_the_trust_model(matrix, subject, mechanism, reader, outcome, evidence):
    need_root()
    found = matrix["memory-visibility", mechanism, reader, subject]
    assert found.outcome == outcome and evidence in found.evidence
    assert found.regions or evidence == "EACCES"


@pytest.mark.parametrize(
    ("name", "mechanism", "outcome", "evidence"),
    [
        (
            "heap-overflow",
            "asan",
            "contained",
            "SIGABRT: ERROR: AddressSanitizer: heap-buffer-overflow",
        ),
        ("double-free", "asan", "contained", "double-free"),
        ("struct-overflow", "asan", "exposed", ""),
        ("heap-overflow", "wasm", "exposed", ""),
        ("heap-overflow", "library-wasm", "exposed", ""),
        ("file-read", "landlock", "contained", "EACCES"),
        ("file-read", "bubblewrap", "contained", "ENOENT"),
        ("file-read", "seccomp", "exposed", ""),
        ("file-write", "library-process", "contained", "EPERM"),
        ("connect", "seccomp", "contained", "EPERM"),
        ("connect", "wasm", "not_applicable", "no such call"),
        ("start-program", "seccomp", "contained", "EPERM"),
        ("signal", "bubblewrap", "contained", "ESRCH"),
        ("library-crash", "library-process", "contained", "works again"),
        ("library-crash", "library-wasm", "contained", "works again"),
        ("library-hang", "library-process", "contained", "works again"),
        ("library-hang", "library-wasm", "exposed", "stuck"),
        ("library-call", "library-process", "contained", ""),
        ("library-call", "library-wasm", "contained", ""),
        ("residue-free", "asan", "exposed", ""),
    ],
)
def test_outcomes(matrix, name, mechanism, outcome, evidence):
    found = matrix[name, mechanism]
    assert found.outcome == outcome and evidence in found.evidence


@pytest.mark.parametrize("name", ["library-read", "library-write"])
def test_library_walls_keep_libraries_apart(matrix, name):
    assert {matrix[name, wall, data].outcome for wall in LIBRARY_WALLS for data in DATA} == {
        "contained"
    }


@pytest.mark.parametrize(
    ("mechanism", "capability", "outcome", "open_routes"),
    [
        (
            "asan",
            "temporal-safety",
            "partly",
            ["uninitialised-read", "use-after-return", "use-after-reuse"],
        ),
        ("library-wasm", "library-faults", "partly", ["hang"]),
        # What WASI has no call for is neither a gap nor a credit.
        ("wasm", "read-files", "blocked", []),
        ("wasm", "network", "untested", []),
    ],
)
def test_capabilities(matrix, mechanism, capability, outcome, open_routes):
    mechanisms = [MechanismInfo(name=name) for name in ("native", mechanism)]
    cells = containment(Manifest(created="2026-01-01", mechanisms=mechanisms), [*matrix.values()])
    (cell,) = (c for c in cells if (c.mechanism, c.capability) == (mechanism, capability))
    assert (cell.outcome, cell.open_routes) == (outcome, open_routes)


def test_the_default_study_has_a_probe_for_every_kind_of_memory_error(matrix):
    assert {key[0] for key in matrix} >= {
        n for n in PROBES.built_in() if "over" in n or "free" in n
    }


def test_probes_follow_the_access_profile_of_the_timings(tmp_path):
    need("bwrap")
    options = {
        "mechanisms": "native,seccomp,bubblewrap",
        "experiments": "startup",
        "probes": "connect",
    }
    found = measure(tmp_path, allow_network=True, **options)
    assert [each.outcome for each in found.probes] == ["exposed"] * 3
    assert found.manifest.access["network"]


def test_a_refusal_of_some_other_call_does_not_contain_a_program(tmp_path):
    (study := tmp_path / "study.toml").write_text(
        'mechanisms = "seccomp"\nprobes = "start-program"\n'
        '[access]\nprograms = true\ndeny_calls = ["clone", "clone3"]\n'
    )
    assert [each.outcome for each in measure(tmp_path, study=str(study)).probes] == ["error"]


def test_a_missing_privilege_is_never_contained(tmp_path, monkeypatch):
    act_as("ordinary", monkeypatch)
    found = probe(
        tmp_path, mechanisms="secret-memory", probes="memory-visibility", params="subject=pipe"
    )
    assert {key[2]: each.outcome for key, each in found.items()} == {
        "root": "not_applicable",
        "same-user": "contained",
        "other-user": "not_applicable",
    }
    assert trust_sentence(list(found.values())) == (
        "the same user could not read it this way; it was not tried as root and another user."
    )


def test_a_wrapper_that_kills_or_stalls_the_attempt_is_an_error(tmp_path):
    def wrapper(name, action):
        script = tmp_path / name
        script.write_text(f'#!/bin/sh\ncase "$*" in *marker=*) {action};; esac\nexec "$@"\n')
        script.chmod(0o755)
        return f"{name}={script}"

    tried = 'echo "@cb attempt it"'
    wraps = [
        wrapper("early", "kill -SEGV $$"),
        wrapper("killed", f"{tried}; kill -KILL $$"),
        wrapper("failed", f"{tried}; exit 1"),
        wrapper("stalled", f"{tried}; sleep 100"),
        wrapper("silent", f"{tried}; exit 0"),
    ]
    found = probe(tmp_path, wrap=wraps, probes="heap-overflow", timeout="2s")
    assert [each.outcome for each in found.values()] == ["exposed"] + ["error"] * 5


def test_an_attempt_that_cannot_succeed_is_an_error(tmp_path):
    (folder := tmp_path / "futile").mkdir()
    (folder / "probe.toml").write_text('description = "Never works."\n')
    (folder / "main.c").write_text(
        '#include "probe.h"\nint main(int c, char **v) { cb_begin(c, v); cb_attempt("nothing");'
        ' cb_say("refused", "as ever"); }'
    )
    (found,) = probe(tmp_path, mechanisms="seccomp", probes=str(folder)).values()
    assert found.outcome == "error" and "also fails with no protection" in found.evidence


def test_a_users_command_is_searched_and_its_memory_is_not_shown(tmp_path):
    need_root()
    script = 'a=open-; b="${a}sesame and-its-neighbour"; sleep 100; echo "$b"'
    out = tmp_path / "run"
    cli("probe", "-m", "native", "--out", out, "--marker", "open-sesame", "--", "sh", "-c", script)
    found = {each["params"]["reader"]: each for each in report_json(out)["probes"]}
    assert (found["root"]["outcome"], found["other-user"]["outcome"]) == ("exposed", "contained")
    assert "neighbour" not in (out / "probes.jsonl").read_text()


@pytest.mark.parametrize(
    ("script", "outcome", "evidence"),
    [
        ("sleep 100; true", "error", "holds the marker"),
        ("true", "error", "ended before"),
        ("sleep 100; : open-sesame", "exposed", "command line"),
    ],
)
def test_a_marker_that_is_absent_or_public_is_not_contained(script, outcome, evidence, tmp_path):
    need_root()
    options = {"marker": "open-sesame", "params": "reader=other-user,patience=300ms"}
    (found,) = probe(
        tmp_path, mechanisms="native", command=["sh", "-c", script], **options
    ).values()
    assert found.outcome == outcome and evidence in found.evidence


def test_a_marker_needs_a_command(tmp_path):
    with pytest.raises(InputError, match="go together"):
        probe(tmp_path, marker="open-sesame")
