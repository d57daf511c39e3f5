import json

from support import cli, report_json

from compartbench.analysis.summary import analyse
from compartbench.report import macros
from compartbench.report.document import Table
from compartbench.report.sections import document
from compartbench.results.run import open_runs

RATIOS = {"native": 1, "control": 1, "wall": 2}


def tables(caption, *folders):
    blocks = document([analyse(run) for run in open_runs(folders)])
    found = [block for block in blocks if isinstance(block, Table) and block.caption == caption]
    return [[list(map(str, row)) for row in table.rows] for table in found]


def test_unlike_machines_meet_only_as_ratios(make_run):
    here = make_run("here/run", RATIOS, noise=0)
    there = make_run("there/run", RATIOS | {"wall": 3}, noise=0, scale=7e6, host={"name": "two"})
    [rows] = tables("Figures that several runs have", here, there)
    assert [row[1:5] for row in rows] == [
        ["here/run", "wall", "native", "2.00\N{MULTIPLICATION SIGN}"],
        ["there/run", "wall", "native", "3.00\N{MULTIPLICATION SIGN}"],
    ]
    assert len(tables("What wall costs", here, there)) == 2
    values = macros.values([analyse(run) for run in open_runs([here, there])])
    assert values["there/run/startup/size=4096/launch/wall/median"] == "21.0 ms"


def test_a_card_joins_runs_only_under_one_access_profile(make_run):
    costs = make_run("costs", RATIOS, noise=0)
    server = {"experiment": "nginx", "metric": "throughput", "noise": 0}
    shut = make_run("shut", RATIOS, probes={"wall": "contained"}, **server)
    opened = make_run("open", RATIOS, probes={"wall": "exposed"}, access={"network": 1}, **server)
    together, apart = tables("What wall costs", costs, shut, opened)
    assert [(row[0], row[2]) for row in together] == [
        ("Creation", "2.00 µs"),
        ("Server overhead", "2.00 µs"),
    ]
    assert [row[0] for row in apart] == ["Server overhead"]
    assert tables("What wall contains", costs, shut, opened) == [
        [["contained", "overflow"]],
        [["exposed", "overflow"]],
    ]


def test_a_card_shows_what_is_dear_wherever_it_was_measured(make_run):
    def run(name, experiment, ratio, size, **options):
        ratios = RATIOS | {"wall": ratio}
        return make_run(name, ratios, experiment=experiment, metric="time", sizes=[size], **options)

    rate = {"unit": "B/s", "better": "higher"}
    folders = [
        run("free", "calls", 1, 1),
        run("dear", "calls", 3, 2),
        run("dearest", "calls", 10, 3),
        run("slow", "stream", 0.2, 4, info=rate),
        run("alone", "idle", 1, 5),
    ]
    [rows] = tables("What wall costs", *folders)
    assert [row[1] for row in rows] == ["calls (3)", "stream (4)", "idle (5)", "calls (2)"]


def test_an_assessment_is_stored_and_joined(make_run, tmp_path):
    run = make_run("run", RATIOS, probes={"native": "exposed", "wall": "contained"})
    table, stored = tmp_path / "past.csv", tmp_path / "stored"
    table.write_text("id,threat,cwe,memory_safety\nA,rce,787,probable\nB,dos,400,none\n")
    done = cli("advisories", table, "--probes", run, "--out", stored, "--format", "json")
    [file] = json.loads(done.stdout)["files"]
    assert [file[key] for key in ("total", "certain", "possible")] == [2, 0, 1]
    assert [(e["mechanism"], e["high"]) for e in file["estimates"]] == [("native", 0), ("wall", 1)]
    assert report_json(run, stored)["advisories"][0]["uncovered_cwes"] == [400]
    [rows] = tables("Share mitigated", run, stored)
    assert rows[0][3] == "0 to 1 (0% to 50%)"
    assert "holds no probes" in cli("advisories", table, "--probes", stored, status=2).stderr
