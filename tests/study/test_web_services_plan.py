"""What the web-services study plans on each system, and the policy that it ships."""

from pathlib import Path

import pytest

from compartbench.building.policy_patterns import expand_patterns
from compartbench.errors import InputError
from compartbench.policy.grammar import parse
from compartbench.runner.preview import preview
from compartbench.study.model import load_study
from compartbench.study.options import Options
from compartbench.study.plan import make_plan


def planned(**options):
    return make_plan(Options(study="web-services", **options).to_study())


def durations(plan, system):
    return {p.workload.name: p.params["duration"] / 1e9 for p in plan.on(system).experiments}


def test_a_board_gets_the_papers_loads_and_linux_shorter_ones():
    plan = planned()
    assert durations(plan, "FreeBSD") == {"nginx": 60, "grpc": 30, "grpc-ping": 1}
    assert durations(plan, "Linux") == {"nginx": 6, "grpc": 3, "grpc-ping": 1}
    assert [line.partition(":")[0] for line in preview(plan).splitlines()[-2:]] == [
        "On FreeBSD",
        "On Linux",
    ]
    alike = planned(params={"duration": ["2s"]})
    assert durations(alike, "Linux") == durations(alike, "FreeBSD")


def test_only_cheris_steps_keep_the_model_from_running():
    plan = planned()
    preferred = [m for m in plan.mechanisms if m.name not in {*plan.fallbacks, "control"}]
    assert {system for each in preferred for system in each.systems or ["any"]} == {"FreeBSD"}
    assert "preload" in plan.fallbacks


def test_our_own_loads_run_on_request():
    assert durations(planned(experiments=["redis"]), "Linux") == {"redis": 10}
    assert "postgres" in durations(planned(params={"script": ["tpcb-like"]}), "Linux")
    assert "postgres" not in durations(planned(params={"connections": ["2"]}), "Linux")


def test_a_studys_settings_give_way_to_the_users_and_need_no_mechanism():
    settings = planned(params={"trampoline.delay": ["1us"]}).settings
    assert settings["trampoline"] == {"delay": 1000, "policy": ""}
    assert settings["trampoline-policy"]["delay"] == 20
    assert "trampoline" not in planned(mechanisms=["native", "seccomp"]).settings


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("trampolin.delay = 1", "Did you mean 'trampoline'"),
        ("trampoline.dealy = 1", "Did you mean 'delay'"),
    ],
)
def test_a_misspelt_setting_is_refused(tmp_path, line, cause):
    (tmp_path / "study.toml").write_text(f"[settings]\n{line}")
    with pytest.raises(InputError, match=cause):
        load_study(str(tmp_path / "study.toml"))


def test_the_shipped_policy_gets_a_boards_own_names():
    groups = [
        ["libabsl_base.so.2206.0.0", "libabsl_time.so.2206.0.0"],
        ["libssl.so.111", "libcrypto.so.111"],
        ["libgrpc++.so.1.48", "libgrpc.so.26", "libgpr.so.26"],
        ["libc++.so.1", "libcxxrt.so.1", "libgcc_s.so.1"],
    ]
    others = {"libc.so.7", "libssl3.so", "libcrypt.so.5", "libprotobuf.so.31"}
    shipped = Path(planned().settings["benchmark-c18n-policy"]["policy"]).read_bytes()
    policy, unmatched = expand_patterns(shipped + b"caller *\ntrust\n\ta*\n", others.union(*groups))
    assert [each.libraries for each in parse(policy).compartments] == groups
    assert parse(policy).callers[0].symbols == ["a*"]
    assert unmatched == ["libstdc++.so*"]
