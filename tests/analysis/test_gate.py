import json

import pytest
from support import cli, need

import compartbench
from compartbench.analysis.gate import compare
from compartbench.analysis.summary import analyse
from compartbench.errors import InputError
from compartbench.results.run import open_run

RATIOS = {"native": 1, "control": 1, "wall": 2}


def gate(old, new):
    return compare(analyse(open_run(old)), analyse(open_run(new)), 0.05)


def test_unchanged_runs_pass_and_a_slow_down_fails(make_run):
    noisy = {"noise": 0.05, "sizes": range(1, 9)}
    runs = [make_run(f"run{seed}", RATIOS, seed=seed, **noisy) for seed in range(21)]
    assert sum(not gate(runs[0], run).failures for run in runs[1:]) >= 19
    slower = make_run("slower", RATIOS | {"wall": 2.3}, seed=99, **noisy)
    assert len(gate(runs[0], slower).having("grown")) == 8


def test_growth_at_the_limit_seldom_fails_however_many_cells(make_run):
    many = {"noise": 0.03, "sizes": range(1, 31), "rounds": 10}
    alarms = 0
    for seed in range(10):
        old = make_run(f"old{seed}", RATIOS, seed=seed, **many)
        new = make_run(f"new{seed}", RATIOS | {"wall": 2.1}, seed=100 + seed, **many)
        alarms += bool(gate(old, new).having("grown"))
    assert alarms <= 1


def test_a_slower_machine_is_no_regression(make_run):
    new = make_run("new", RATIOS, scale=9000, seed=1, host={"name": "other"})
    result = gate(make_run("old", RATIOS), new)
    assert not result.failures
    assert "unlike machines" in result.notes[0]
    assert result.notes[0].endswith(": name was one, and is other.")


def test_another_user_is_no_other_machine(make_run):
    old, new = (make_run(f"by{uid}", RATIOS, host={"name": "one", "User id": uid}) for uid in "01")
    assert not any("unlike" in note for note in gate(old, new).notes)


@pytest.mark.parametrize(("size", "status"), [(1 << 20, "undecided"), (100 << 20, "grown")])
def test_a_few_pages_of_memory_are_no_regression(make_run, size, status):
    memory = {"info": {"unit": "B"}, "scale": size}
    old, new = make_run("old", RATIOS, **memory), make_run("new", RATIOS | {"wall": 2.2}, **memory)
    assert [change.status for change in gate(old, new).changes] == [status]


def test_lost_throughput_is_growth(make_run):
    rate = {"info": {"unit": "req/s", "better": "higher"}}
    old = make_run("old", {"native": 1, "wall": 0.9}, **rate)
    new = make_run("new", {"native": 1, "wall": 0.75}, seed=1, **rate)
    [change] = gate(old, new).having("grown")
    assert change.growth.ratio == pytest.approx(1.2, rel=0.02)
    assert not gate(new, old).failures


@pytest.mark.parametrize("options", [{"noise": 0.5}, {"rounds": 9}])
def test_deciding_nothing_fails(make_run, options):
    options |= {"probes": {"wall": "contained"}}
    result = gate(make_run("old", RATIOS, **options), make_run("new", RATIOS, **options))
    assert len(result.having("undecided")) == 1
    assert "no cell could be decided" in result.failures[0]


@pytest.mark.parametrize(
    ("before", "after", "passes"),
    [
        ("contained", "contained", True),
        ("exposed", "contained", True),
        ("exposed", "exposed", True),
        ("contained", "exposed", False),
        ("contained", "error", False),
        ("contained", "not_applicable", False),
    ],
)
def test_probes(make_run, before, after, passes):
    old = make_run("old", RATIOS, rounds=0, probes={"wall": before})
    new = make_run("new", RATIOS, rounds=0, probes={"wall": after})
    assert (not gate(old, new).failures) == passes


def test_runs_with_nothing_in_common_fail(make_run):
    old = make_run("old", RATIOS)
    assert "nothing could be decided" in gate(old, make_run("a", RATIOS, sizes=[1])).failures[0]
    with pytest.raises(InputError, match="different baselines"):
        gate(old, make_run("b", {"wall": 1, "native": 1}))


def test_the_command(make_run):
    old = make_run("old", RATIOS | {"gone": 3})
    new = make_run("new", RATIOS | {"wall": 2.3}, seed=1)
    done = cli("compare", old, new, status=1)
    assert "Grew by more than 5%" in done.stdout
    assert "startup size=4096 launch under gone" in done.stdout
    done = cli("compare", old, new, "--fail-over", "20%", "--format", "json", status=1)
    result = json.loads(done.stdout)
    assert result["failures"] == ["the mechanism gone is no longer measured"]
    assert result["cells"][0]["growth"] == pytest.approx(1.15, rel=0.01)
    assert "ambiguous" in cli("compare", old, new, "--fail-over", "5", status=2).stderr


def test_a_real_sandbox_that_is_weakened(tmp_path):
    need("cc")
    runs = []
    for network in ("false", "true"):
        study = tmp_path / f"{network}.toml"
        study.write_text(
            f'mechanisms = "seccomp"\nprobes = "connect"\naccess.network = {network}\n'
        )
        runs.append(compartbench.run(study, out=tmp_path / network))
    assert not gate(runs[0], runs[0]).failures
    [(_, probe)] = gate(*runs).weakened
    assert (probe.probe, probe.mechanism, probe.outcome) == ("connect", "seccomp", "exposed")


def test_each_run_of_an_import_is_held_to_its_own_baseline(make_run, tmp_path):
    def imported(name, wall, scale):
        laptop = make_run(f"{name}-runs/laptop", RATIOS)
        server = make_run(f"{name}-runs/server", RATIOS | {"wall": wall}, scale=scale, seed=1)
        cli("report", laptop, server, "--raw", "-o", tmp_path / f"{name}.csv")
        cli("import", tmp_path / f"{name}.csv", "--out", tmp_path / name)
        return tmp_path / name

    old = imported("old", wall=2, scale=1000)
    assert "server: Passed" in cli("compare", old, imported("slow", wall=2, scale=9000)).stdout
    # The wall takes the same time as before, on a machine that is twice as fast.
    done = cli("compare", old, imported("dear", wall=4, scale=500), "--format", "json", status=1)
    statuses = {cell["mechanism"]: cell["status"] for cell in json.loads(done.stdout)["cells"]}
    assert statuses == {"laptop/wall": "within", "server/wall": "grown"}
    assert "server: 1 of the overheads grew" in done.stderr
    assert "holds laptop, server" in cli("compare", old, make_run("one", RATIOS), status=2).stderr
