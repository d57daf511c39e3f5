"""library-mpk, on this machine if it has protection keys, and otherwise in the x86-64 guest."""

import os
from pathlib import Path

import pytest
from guests import HAS_KEYS, shared_cache
from support import cli, report_json

from compartbench.definitions import PACKAGE, read_toml
from compartbench.mechanisms.model import load_mechanism

WALL = "library-mpk"
# The same gates, but no page gets a key.
OFF = """
extends = "library-mpk"
[build]
link = ["-pie", "-pthread", "-Wl,-z,relro,-z,now,--wrap=main,--wrap=pkey_mprotect"]
sources = {sources}
"""
NO_KEY = """
#include <sys/mman.h>
int __wrap_pkey_mprotect(void *start, size_t size, int rights, int key) {
    return mprotect(start, size, rights);
}
"""
STUDY = """
mechanisms = ["library-mpk"]
optional_mechanisms = ["off.toml"]
rounds = 1
schedule = "apart"
experiments = ["{experiment}"]
probes = [
  "library-memory", "library-call", "library-faults",
  "heap-overflow", "double-free", "method-table",
]
"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    sources = [*map(str, load_mechanism(WALL).build.sources), "no_key.c"]
    (folder / "no_key.c").write_text(NO_KEY)
    (folder / "off.toml").write_text(OFF.format(sources=sources))
    (folder / "study.toml").write_text(STUDY.format(experiment=Path(__file__).with_name("keyed")))
    target, environment = "local", dict(os.environ)
    if not HAS_KEYS:
        target, environment = (
            "qemu://x86_64",
            environment | shared_cache(tmp_path_factory, "x86_64"),
        )
    options = ("--target", target, "--quick", "--out", folder / "run")
    cli("run", folder / "study.toml", *options, env=environment)
    return report_json(folder / "run")


def results(report, *probes):
    return [p for p in report["probes"] if p["probe"] in probes and p["mechanism"] == WALL]


@pytest.mark.parametrize("probe", ["library-read", "library-write"])
def test_a_key_stops_each_reach_and_is_named(report, probe):
    found = {p["params"]["data"]: p for p in results(report, probe)}
    owners = dict.fromkeys(("global", "heap", "stack"), "libkeeper") | {"caller": "the program"}
    for data, owner in owners.items():
        assert found[data]["outcome"] == "contained"
        assert f"a protection key guards this memory of {owner}" in found[data]["evidence"]


def test_a_library_can_switch_the_keys_or_ask_the_kernel(report):
    found = results(report, "library-key-switch", "library-kernel-read")
    assert [p["outcome"] for p in found] == ["exposed"] * 3


def test_keys_get_no_credit_for_calls_faults_or_mistakes_within_a_library(report):
    probes = ("library-call", "library-crash", "library-hang")
    probes += ("heap-overflow", "double-free", "method-table")
    assert [p["outcome"] for p in results(report, *probes)] == ["exposed"] * len(probes)


def test_threads_signals_malloc_fork_and_exit_work_behind_the_keys(report):
    assert [c["experiment"] for c in report["cells"] if c["mechanism"] == WALL] == ["keyed"]
    assert "failed" not in {warning["code"] for warning in report["warnings"]}


def test_the_keys_are_not_credited_with_what_their_malloc_saves(report):
    (cell,) = (each for each in report["cells"] if each["mechanism"] == WALL)
    assert (cell["parent"], cell["parent_pairs"]) == ("simple-malloc", cell["n"])
    plain_builds = read_toml(PACKAGE / "studies/memory-safety.toml")["error_table"]["plain_builds"]
    assert cell["parent"] in plain_builds


def test_the_proof_fails_when_no_page_has_a_key(report):
    (skipped,) = report["skipped"]
    assert skipped["what"] == "off"
    assert "not in force: linked gave 'the program can read the data of" in skipped["reason"]


def test_a_processor_without_keys_is_named_with_the_way_out(tmp_path):
    (tmp_path / "cpuinfo").write_text("flags : fpu sse2 pku\n")
    script = load_mechanism(WALL).detect["keys"].replace("/proc", str(tmp_path))
    (tmp_path / "keyless.toml").write_text(f"extends = '{WALL}'\ndetect.keys = '''{script}'''")
    said = " ".join(cli("doctor", "-m", tmp_path / "keyless.toml").stdout.split())
    assert "no x86-64 protection keys" in said
    assert "--target qemu://x86_64" in said


def test_isolate_points_to_the_walls_that_can():
    said = cli("run", "-m", WALL, "--isolate", "libz", "--", "true", status=2).stderr
    assert "add library-process" in " ".join(said.split())
