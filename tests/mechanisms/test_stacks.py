"""Mechanisms inside one another, named as A+B."""

import pytest
from measuring import codes, measure
from support import need

from compartbench.errors import InputError
from compartbench.mechanisms.model import load_mechanism
from compartbench.study.options import Options
from compartbench.study.plan import make_plan

STACK = "bubblewrap+landlock+seccomp"


def test_a_stack_is_proven_and_costed_layer_by_layer(tmp_path):
    need("bwrap")
    analysis = measure(
        tmp_path, mechanisms=f"native,{STACK}", command=["true"], probes="file-read", rounds=2
    )
    names = ["native", "control", "bubblewrap", "bubblewrap+landlock", STACK]
    assert list(analysis.mechanisms) == names
    stack = analysis.mechanisms[STACK]
    assert stack.verified
    assert stack.layers == ["bubblewrap", "landlock", "seccomp"]
    assert sum("its proof fails without it" in line for line in stack.evidence) == 3
    steps = {c.mechanism: c.versus_parent.against for c in analysis.cells if c.versus_parent}
    assert (steps[STACK], steps["bubblewrap+landlock"]) == ("bubblewrap+landlock", "bubblewrap")
    assert {p.outcome for p in analysis.probes if p.mechanism == STACK} == {"contained"}


def test_a_layer_that_leans_on_another_layers_proof_is_unverified(tmp_path):
    idle = tmp_path / "c++" / "idle.toml"
    idle.parent.mkdir()
    idle.write_text(
        'launch.prefix = ["env"]\nproof.see = [{ what = "filtered-call", matches = "EPERM" }]'
    )
    analysis = measure(tmp_path, mechanisms=f"native,{idle}+seccomp", command=["true"])
    assert not analysis.mechanisms["idle+seccomp"].verified
    assert "unverified" in codes(analysis)


@pytest.mark.parametrize(
    ("stack", "reason"),
    [
        ("landlock+bubblewrap", r"forbids mounting. Try bubblewrap\+landlock"),
        ("seccomp+landlock", r"Try landlock\+seccomp"),
        ("gvisor+landlock", "has no Landlock$"),
        ("asan+wasm", "built in its own way"),
        ("container+gvisor", "inside a container"),
        ("seccomp+seccomp", "named twice"),
        ("native+seccomp", "isolates nothing"),
        ("seccomp+", "on each side"),
        ("landlock+secomp", "secomp"),
        ("+".join(["seccomp"] * 1000), "at most 6"),
    ],
    ids=lambda text: text[:24],
)
def test_an_impossible_stack_is_refused_with_the_reason(stack, reason):
    with pytest.raises(InputError, match=reason):
        load_mechanism(stack)


def test_a_wrapper_is_a_layer_too():
    options = Options(mechanisms=["native", "low+Seccomp"], wrap={"low": "nice"}, command=["true"])
    assert "low+seccomp" in make_plan(options.to_study()).named


def test_a_file_that_extends_two_launchers_is_told_to_name_the_stack(tmp_path):
    (tmp_path / "both.toml").write_text('extends = ["bubblewrap", "seccomp"]')
    with pytest.raises(InputError, match=r"extends.*bubblewrap\+seccomp"):
        load_mechanism(str(tmp_path / "both.toml"))
