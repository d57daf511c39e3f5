"""The compilers' and Arm's defences: what each stops, and that nothing else passes for them."""

import json
import os
import re

import pytest
from measuring import measure
from support import cli, need, report_json

from compartbench.access.model import Profile
from compartbench.building.builder import Builder
from compartbench.building.install import install
from compartbench.building.programs import build_programs
from compartbench.building.user_program import UserProgram
from compartbench.confine.evidence import sights, witness, witness_trial
from compartbench.confine.fitting import fit_program
from compartbench.confine.proving import prove
from compartbench.confine.wall import Wall
from compartbench.errors import InputError
from compartbench.mechanisms.model import load_mechanism
from compartbench.study.options import Options
from compartbench.study.plan import make_plan
from compartbench.targets.base import LocalTarget
from compartbench.targets.opened import open_target

TOOLS = ("clang", "ld.lld", "g++", "aarch64-linux-gnu-gcc", "qemu-aarch64")
COMPILERS = ["cfi", "safe-stack", "scudo", "fortify"]
ARM = ["mte-sync", "mte-async", "pac", "bti"]
# Each probe, under the mechanisms that it tells apart.
OUTCOMES = {
    "heap-overflow": {"mte-sync": "contained", "mte-async": "contained", "scudo": "exposed"},
    "stack-overflow": {"mte-sync": "exposed"},
    "struct-overflow": {"mte-sync": "exposed"},
    "copy-overflow": {"fortify": "contained"},
    "double-free": {"scudo": "contained"},
    "return-address": {"pac": "contained", "bti": "exposed", "fortify": "exposed"},
    "return-address-overflow": {
        "safe-stack": "contained",
        "fortify": "contained",
        "cfi": "exposed",
    },
    "mid-function-jump": {"bti": "contained", "pac": "exposed"},
    "wrong-type-call": {"cfi": "contained", "safe-stack": "exposed"},
    "right-type-call": {"cfi": "exposed"},
    "method-table": {"cfi": "contained"},
    # Its subject calls OpenSSL through dlsym.
    "memory-visibility": {"cfi": "exposed"},
}
# It dies under the defence and not without it, but not by the defence's hand.
STUMBLES = """
#include "probe.h"
int main(int argc, char **argv) {
    cb_begin(argc, argv);
    cb_attempt("stumble");
    if (cb_is("cb-control", "0"))
        raise(SIGSEGV);
    cb_say("reached", "%s", cb_text("marker"));
}
"""
needs_emulation = pytest.mark.skipif(os.uname().machine == "aarch64", reason="it may be native")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    need(*TOOLS)
    folder = tmp_path_factory.mktemp("defences")
    (stumbles := folder / "stumbles").mkdir()
    (stumbles / "probe.toml").write_text(
        'roles.main = { sources = ["main.c"], args = ["marker={marker}"] }'
    )
    (stumbles / "main.c").write_text(STUMBLES)
    probes = {name: list(under) for name, under in OUTCOMES.items()} | {str(stumbles): ["cfi"]}
    (study := folder / "study.toml").write_text(
        f"mechanisms = {json.dumps(['native', *COMPILERS, *ARM])}\n"
        'experiments = [{ name = "startup", mechanisms = ["cfi", "pac"] }]\n'
        + "".join(
            f'[[probes]]\nname = "{name}"\nmechanisms = {json.dumps(under)}\n'
            for name, under in probes.items()
        )
    )
    measure(folder, study=str(study), params="tries=7,subject=integration,reader=same-user")
    manifest = json.loads((folder / "run/manifest.json").read_text())
    return report_json(folder / "run") | {"manifest": manifest}


def result(report, probe, mechanism):
    return next(p for p in report["probes"] if (p["probe"], p["mechanism"]) == (probe, mechanism))


@pytest.mark.parametrize("probe", OUTCOMES)
def test_outcomes(report, probe):
    expected = OUTCOMES[probe] | {"native": "exposed"}
    assert {name: result(report, probe, name)["outcome"] for name in expected} == expected


def test_each_is_proven_and_so_is_what_it_is_compared_with(report):
    verified = {each["name"] for each in report["manifest"]["mechanisms"] if each["verified"]}
    assert verified >= {*COMPILERS, *ARM, "clang", "clang-lto"}


def test_a_fault_that_is_not_the_defences_is_an_error(report):
    found = result(report, "stumbles", "cfi")
    assert found["outcome"] == "error" and "not how cfi stops" in found["evidence"]


def test_tagging_has_a_rate_and_a_late_report_is_told_apart(report):
    at_once, late = (result(report, "heap-overflow", name) for name in ("mte-sync", "mte-async"))
    assert (at_once["tries"], at_once["rate"], at_once["caught_late"]) == (7, 1, 0)
    assert (late["tries"], late["rate"], late["caught_late"]) == (7, 1, 7)
    assert result(report, "stack-overflow", "mte-sync")["tries"] == 4
    assert result(report, "wrong-type-call", "cfi")["rate"] is None


@needs_emulation
def test_what_is_emulated_says_so_and_has_no_cost(report):
    for records in (report["probes"], report["capabilities"]):
        assert {each["mechanism"] for each in records if "emulated" in each["labels"]} == set(ARM)
    assert {cell["mechanism"] for cell in report["cells"]} == {"native", "control", "cfi"}
    (skipped,) = (each for each in report["skipped"] if each["what"] == "startup under pac")
    assert "emulated" in skipped["reason"]
    assert not set(report["decision"]["frontier"]) & set(ARM)
    assert re.search(r"^pac \(emulated\)", cli("list").stdout, re.MULTILINE)


@pytest.fixture(scope="module")
def builder():
    need(*TOOLS)
    with LocalTarget() as link, open_target(link) as target:
        yield Builder(target)


def installed(builder, *names):
    mechanisms = [load_mechanism(str(name)) for name in names]
    layers = [layer for each in mechanisms for layer in each.layers or [each]]
    settings = {each.name: {"tries": 1} for each in layers if "tries" in each.settings}
    return install(builder, Profile(), mechanisms, settings)


def test_each_proof_fails_when_its_defence_is_off(builder, tmp_path):
    for name in (*COMPILERS, *ARM):
        (tmp_path / f"{name}-off.toml").write_text(
            f'extends = "{name}"\n[defence]\nflags = []\nenv.GLIBC_TUNABLES = "glibc.mem.tagging=0"'
        )
    (tmp_path / "half.toml").write_text(
        'extends = "fortify"\ndefence.flags = ["-D_FORTIFY_SOURCE=2"]'
    )
    (tmp_path / "late.toml").write_text(
        'extends = "mte-sync"\ndefence.env.GLIBC_TUNABLES = "glibc.mem.tagging=1"'
    )
    walls = prove(builder, installed(builder, *tmp_path.iterdir()).ready, 120)
    assert len(walls.skipped) == 10
    assert all("not in force: defence:" in reason for reason in walls.skipped.values())


def test_a_stack_is_proven_with_each_defence_off_in_turn(builder):
    (wall,) = prove(builder, installed(builder, "pac+bti").ready, 120).ready
    assert wall.verified
    assert sum("its proof fails without it" in line for line in wall.evidence) == 2


def test_all_the_compilers_defences_are_in_force_together(builder):
    (stack,) = installed(builder, "+".join(COMPILERS)).ready
    assert build_programs(builder, [(stack, witness(), ["main"])]) == [None]
    (ran,) = builder.target.workspace.run([witness_trial(Wall(stack), 120)])
    seen = sights(ran.steps[0])
    assert seen == ["trapped", "on another stack", "scudo", "aborted", "aborted"]


def test_defences_that_need_one_thing_do_not_combine():
    for stack in ("scudo+mte-sync", "mte-sync+mte-async"):
        with pytest.raises(InputError, match="do not combine: each needs malloc to itself"):
            load_mechanism(stack)
    with pytest.raises(InputError, match="built in its own way"):
        load_mechanism("cfi+asan")


@needs_emulation
def test_a_stack_that_needs_the_hardware_says_so(builder):
    skipped = installed(builder, "cfi+pac", "mte-sync+qemu-user").skipped
    assert "pac is emulated here" in skipped["cfi+pac"]
    assert "mte-sync is emulated here" in skipped["mte-sync+qemu-user"]


def test_a_stack_is_measured_beside_its_first_layers_parent():
    plan = make_plan(Options(mechanisms=["native", "cfi+scudo"], command=["true"]).to_study())
    assert [each.name for each in plan.mechanisms][2:] == ["clang-lto", "cfi", "cfi+scudo"]


WHOLE = "$CC $CFLAGS -o $OUT main.c"


@pytest.mark.parametrize(
    ("name", "builds", "expected"),
    [
        ("cfi", {}, "refused"),
        ("cfi", {"cfi": f"{WHOLE} && strip $OUT"}, "verified"),
        ("cfi", {"cfi": f"{WHOLE} -fno-sanitize=cfi"}, "refused"),
        ("clang-lto", {"cfi": WHOLE}, "verified"),
        ("clang", {"scudo": "clang -fsanitize=scudo -o $OUT main.c"}, "refused"),
        ("cfi+scudo", {"cfi+scudo": "$CC -fsanitize=scudo -o $OUT main.c"}, "refused"),
        (
            "safe-stack",
            {"safe-stack": "$CC -c main.c && $CC $LDFLAGS -o $OUT main.o"},
            "unverified",
        ),
        ("fortify", {"fortify": WHOLE}, "verified"),
        ("fortify", {"fortify": f"{WHOLE} -O0"}, "refused"),
        ("pac", {"pac": WHOLE}, "verified"),
        ("pac", {"pac": f"{WHOLE} -mbranch-protection=none"}, "refused"),
        ("bti", {"bti": WHOLE}, "verified"),
        ("bti", {"bti": "$CC $CFLAGS -c main.c && $CC -o $OUT main.o"}, "refused"),
    ],
)
def test_a_users_program_must_show_the_defence(builder, tmp_path, name, builds, expected):
    (tmp_path / "main.c").write_text("int main(void) { return 0; }\n")
    wall = Wall(installed(builder, name).ready[0], verified=True)
    fitted = fit_program(builder, [wall], UserProgram("true", str(tmp_path), builds=builds))
    found = [("verified" if each.verified else "unverified") for each in fitted.ready]
    assert (found or ["refused"]) == [expected]
