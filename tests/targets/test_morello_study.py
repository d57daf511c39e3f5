import csv
import io
import statistics

import pytest
from measuring import measure
from support import cli, need_root

from compartbench.errors import InputError
from compartbench.study.options import Options
from compartbench.study.plan import make_plan

STUDY = "morello-compartments"
INSIDE = ["purecap-revocation-c18n", "benchmark-revocation-c18n"]


def places(analysis):
    table = cli("report", analysis.run.folder, "--paper", "--format", "csv").stdout
    return {(r["item"], r["row"], r["column"]): r for r in csv.DictReader(io.StringIO(table))}


def test_a_board_gets_the_papers_protocol():
    plan = make_plan(Options(study=STUDY).to_study()).on("FreeBSD")
    params = {(p.workload.name, "hold" in p.params): p.params for p in plan.experiments}
    assert plan.study.rounds * params["memory", False]["trials"] == 100
    assert params["cpu", False]["iterations"] * 100 == 10**8
    assert params["capacity", False] == {"subject": "integration", "in_use": 0.9, "pace": 2.6e9}
    assert params["capacity", True]["hold"] > 3600e9


def test_a_policy_can_be_added():
    plan = make_plan(Options(study=STUDY, params={"policy": ["mine"]}).to_study())
    assert plan.settings["purecap-c18n-policy"] == {"policy": "mine"}


def test_the_level_of_optimisation_is_checked():
    assert Options(study=STUDY, optimise="-O3").to_study().optimise == "3"
    with pytest.raises(InputError, match="optimise"):
        Options(optimise="fast").to_study()


def test_a_board_fills_the_papers_places(morello, tmp_path):
    need_root()
    options = {"experiments": "pipe,capacity", "probes": "memory-visibility", "rounds": 2}
    options["params"] = "memory-visibility.subject=integration,reader=other-user"
    found = measure(tmp_path, study=STUDY, allow_crash_risk=True, **options)
    assert list(found.mechanisms) == ["aarch64", "control", *INSIDE] and not found.failures
    assert all(" -O0 " in each.compiler for each in found.mechanisms.values())
    assert {c.mechanism for c in found.cells if c.experiment == "capacity"} == {*INSIDE}

    pipe = {c.metric: c for c in found.cells if (c.experiment, c.mechanism) == ("pipe", INSIDE[0])}
    write, read, total = (pipe[name].trials for name in ("write", "read", "total"))
    assert len(total) == 200 and total == pytest.approx(write + read)
    assert pipe["read"].values[0] == pytest.approx(statistics.mean(read[:100]), rel=0.05)

    shown = places(found)
    assert float(shown["Table 6 (pipes)", "100", "Total"]["value"]) == pytest.approx(
        total[99] / 1e6
    )
    assert shown["Table 2", "last", "Started"]["shown"] == "10"
    assert shown["Table 8", "Inside, another user", "Access"]["shown"] == "denied"
    assert float(shown["Section 6", "inside", "Lived"]["value"]) >= 1 / 60


def test_without_cheri_outside_is_native_and_its_trials_are_pooled(tmp_path):
    found = measure(tmp_path, study=STUDY, experiments="cpu", params="kind=int", rounds=3)
    (cell,) = found.cells
    assert (cell.mechanism, cell.n, len(cell.trials)) == ("native", 3, 6)
    bar = places(found)["Figure 7", "int", "outside"]
    assert int(bar["n"]) == 6
    assert float(bar["sd"]) == pytest.approx(statistics.stdev(cell.trials) * 1e8 / 1e6)
