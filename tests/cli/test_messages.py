"""Messages name the cause, in the user's terms, and give advice that can be followed."""

import pytest
from measuring import stored

from compartbench.analysis.summary import analyse
from compartbench.cli import _only_run_has
from compartbench.definitions import validate
from compartbench.errors import InputError
from compartbench.experiments.kinds import load_experiment
from compartbench.report.formats import md
from compartbench.results.folder import RunWriter
from compartbench.results.model import Record
from compartbench.study.model import Study


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"timeout": 0}, "timeout: must be more than 0, not 0"),
        ({"rounds": 10**6}, "rounds: must be at most 10000, not 1000000"),
        ({"seed": "x"}, "seed: must be an integer, not 'x'"),
        ({"access": 3}, "access: must be a table, not 3"),
        ({"schedule": "x"}, "schedule: must be 'auto', 'turns' or 'apart', not 'x'"),
        ({"experiments": [{}]}, "experiments.0.name: is missing"),
        ({"params": {"size": []}}, "params.size: must have at least 1 item, not 0"),
    ],
)
def test_a_bad_value_is_described_in_a_files_terms(table, cause):
    with pytest.raises(InputError) as raised:
        validate(Study, table, "study.toml")
    assert str(raised.value) == f"study.toml: {cause}"


@pytest.mark.parametrize(
    ("manifest", "can_resume"),
    [({}, True), ({"stopped": "rounds"}, False), ({"provenance": "imported"}, False)],
)
def test_resuming_is_advised_only_where_it_works(tmp_path, manifest, can_resume):
    folder = stored(tmp_path, {"native": [1]}, **manifest).folder
    with pytest.raises(InputError, match="not empty") as raised:
        RunWriter(folder)
    said = str(raised.value)
    assert ("--resume" in said) == (f"compartbench run --resume --out {folder}" in said)
    assert ("--resume" in said) == can_resume


def test_what_failed_is_not_shown_as_a_proof(tmp_path):
    failed = Record(experiment="work", params={}, mechanism="flaky", status="unproven")
    series = {name: [1] for name in ("sound", "flaky", "vague")}
    run = stored(tmp_path, series, failures=[failed], access={"network": False})
    for mechanism in run.manifest.mechanisms:
        mechanism.evidence, mechanism.verified = ["a sign"], mechanism.name != "vague"
    rows = [row for row in md.render([analyse(run)], None).splitlines() if "a sign" in row]
    assert [row.split("|")[-2].strip() for row in rows] == [
        "a sign",
        "it failed in 1 trial. Before the run: a sign",
        "none, since this is not enough to show it: a sign",
    ]


@pytest.mark.parametrize(
    ("command", "message", "lacking"),
    [
        ("learn", "give --binary asan=PATH or --build 'asan=...'", ["--binary", "--build"]),
        ("exec", "give --binary asan=PATH, or see gcc --help", []),
        ("trace", "it timed out (see --timeout)", ["--timeout"]),
        ("probe", "go on with: compartbench run --resume --out r", []),
    ],
)
def test_advice_says_which_command_has_an_option(command, message, lacking):
    assert _only_run_has(message, command) == lacking


def test_a_duration_is_shown_as_it_is_typed(tmp_path):
    params = {"duration": 1_500_000_000, "connections": 2000}
    assert load_experiment("nginx").label(params) == "nginx duration=1500ms connections=2000"
    failed = Record(experiment="work", params=params, mechanism="native", status="timeout")
    run = stored(tmp_path, {"native": [1]}, failures=[failed])
    run.manifest.experiments["work"].param_types = {"duration": "duration"}
    assert analyse(run).warnings[0].message.startswith("work duration=1500ms connections=2000 ")
