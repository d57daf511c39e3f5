"""The table of mechanisms by class of error, from runs whose truth is known."""

import csv
import io
import json
import subprocess

import numpy as np
import pytest
from support import cli, need, report_json

from compartbench.analysis.error_table import compare_by_error
from compartbench.analysis.summary import analyse
from compartbench.definitions import validate
from compartbench.errors import InputError
from compartbench.report.error_table.blocks import main_table, notes
from compartbench.results.folder import PROBES, SAMPLES, RunWriter
from compartbench.results.model import Manifest, ProbeResult, Record, Round
from compartbench.results.run import open_run
from compartbench.study.error_table import ErrorTable
from compartbench.study.model import load_study
from compartbench.study.options import Options
from compartbench.study.plan import make_plan

CWES = {"over": [787], "under": [787, 124], "stale": [416], "twice": [415]}
LAYOUT = {
    "plain_builds": "other-cc",
    "classes": [
        {"name": "Bounds", "short": "B", "probes": ["over", "under"]},
        {"name": "Freed", "short": "F", "probes": ["stale", "twice"]},
    ],
    "advisories": [
        {"name": "app", "total": 10, "within_reach": [{"cwe": 787, "count": 4}, {"cwe": 416}, {}]}
    ],
    "published": [
        {"name": "=X_1", "source": "a & b", "stops": {"Bounds": "yes"}, "shares": {"app": [5, 9]}}
    ],
}
# Each with its fields, its time and memory, and the probes that it does not simply expose.
LINUX = {
    "native": ({}, (1, 1), {"twice": "contained"}),
    "other-cc": ({"parent": "native"}, (2, 1), dict.fromkeys(CWES, "not_applicable")),
    "checks": ({"parent": "other-cc"}, (3, 4), {"over": "contained", "twice": "contained"}),
    "checks+more": ({"layers": ["checks", "more"]}, (5, 1), dict.fromkeys(CWES, "contained")),
    "broken": ({}, (1, 1), {"over": "contained", "under": "error", "twice": "contained"}),
    "tags": (
        {"labels": ["emulated"]},
        (50, 9),
        {
            "over": {"outcome": "contained", "tries": 30, "caught": 30},
            "under": {"outcome": "contained", "tries": 30, "caught": 27},
            "stale": {"outcome": "contained", "tries": 30, "caught": 30, "caught_late": 30},
            "twice": "contained",
        },
    ),
}
# The compiler's own way is protected there, so it must not be taken for no protection.
MORELLO = {
    "aarch64": ({}, (1, 1), {}),
    "native": ({}, (1.5, 1), {"over": "contained", "under": "contained"}),
    "purecap": ({"parent": "aarch64"}, (1.5, 2), {"over": "contained", "under": "contained"}),
}


def store(folder, mechanisms, experiment="work", noise=0.001, **fields):
    random = np.random.default_rng(0)
    metrics = {"time": {"unit": "ns", "headline": True}, "rss": {"unit": "B", "headline": True}}
    manifest = {
        "created": "2025-01-01T00:00:00+00:00",
        "mechanisms": [{"name": n, "verified": True, **m[0]} for n, m in mechanisms.items()],
        "experiments": {experiment: {"metrics": metrics}},
        "probes": {name: {"cwe": cwe} for name, cwe in CWES.items()},
    }
    with RunWriter(folder) as writer:
        writer.write_manifest(Manifest.model_validate(manifest | fields))
        for number in range(1, 13):
            records = [
                Record(
                    experiment=experiment,
                    params={},
                    mechanism=name,
                    values={"time": 1e6 * time * random.lognormal(0, noise), "rss": 1e7 * memory},
                )
                for name, (_, (time, memory), _) in mechanisms.items()
            ]
            writer.append(SAMPLES, Round(round=number, records=records))
        for name, (_, _, outcomes) in mechanisms.items():
            for probe in CWES:
                seen = outcomes.get(probe, "exposed")
                seen = seen if isinstance(seen, dict) else {"outcome": seen}
                result = ProbeResult(probe=probe, params={}, mechanism=name, evidence="", **seen)
                writer.append(PROBES, result)
    return folder


@pytest.fixture(scope="module")
def linux(tmp_path_factory):
    return store(tmp_path_factory.mktemp("runs") / "linux", LINUX, study={"error_table": LAYOUT})


def table_of(*folders):
    return compare_by_error([analyse(open_run(folder)) for folder in folders])


def lines(table):
    texts = (
        [str(cell).replace("\N{MULTIPLICATION SIGN}", "x") for cell in row]
        for row in main_table(table).rows
    )
    return {name: " ".join(cells) for name, *cells in texts}


def test_each_cell(linux):
    assert lines(table_of(linux)) == {
        # What the C library catches by itself is no credit to anybody.
        "native": "no no 1.00x 1.0x 0%",
        # Beside its own compiler. Four advisories count by half.
        "checks": "1/2 no 1.50x 4.0x 20%",
        "checks+more": "yes yes 2.50x 1.0x 50%",
        # A probe that broke is never taken for one that was stopped.
        "broken": "1/1? no 1.00x 1.0x 20%?",
        "tags (emulated)": "95% 100%* - - 48%",
        "=X_1 (published, not measured)": "yes - - - 5\N{EN DASH}9%",
    }


def test_the_choice_says_why_its_costs_differ_from_the_tables(linux, tmp_path):
    cli("report", linux, "--require", "network", "-o", tmp_path / "page.html")
    said = "ratios to native. For checks and checks+more they include a change of compiler"
    assert said in (tmp_path / "page.html").read_text()


def test_a_cost_within_the_noise_is_marked(tmp_path):
    mechanisms = {name: LINUX[name] for name in ("native", "broken")}
    run = store(tmp_path / "run", mechanisms, noise=0.2, study={"error_table": LAYOUT})
    assert lines(table_of(run))["broken"].split()[2].endswith("?")


def test_a_morello_run_joins_with_its_own_baseline_and_workloads(linux, tmp_path):
    table = table_of(store(tmp_path / "morello", MORELLO, experiment="other"), linux)
    assert lines(table)["morello: purecap"] == "yes no 1.50x 2.0x 40%"
    assert lines(table)["linux: checks"] == "1/2 no 1.50x 4.0x 20%"
    assert "over other (work for linux: native, " in " ".join(notes(table))


def test_a_users_advisories_replace_the_studys(linux, tmp_path):
    own = tmp_path / "mine.csv"
    own.write_text("id,threat,cwe,memory_safety\nA,rce,124,yes\nB,rce,416,yes\nC,dos,124,none\n")
    text = cli("table", linux, "--advisories", own, "--format", "json").stdout
    shares = {row["mechanism"]: row["advisories"] for row in json.loads(text)["error_table"]}
    assert shares["checks+more"] == {"mine": {"share": pytest.approx(2 / 3), "complete": True}}
    assert shares["tags"]["mine"]["share"] == pytest.approx((0.9 + 1) / 3)
    assert shares["=X_1"] == {}


def test_it_leads_the_report_and_is_in_its_json(linux):
    page = cli("report", linux, "--format", "md").stdout
    assert page.split("\n\n")[1] == "## By class of error"
    assert cli("table", linux, "--format", "md").stdout in page
    rows = {row["mechanism"]: row for row in report_json(linux)["error_table"]}
    assert (rows["checks"]["against"], rows["tags"]["time"]) == ("other-cc", None)
    assert rows["=X_1"]["labels"] == ["published"]


def test_a_spreadsheet_gets_no_formula_and_no_date(linux):
    text = cli("table", linux, "--format", "csv").stdout
    rows = {row["mechanism"]: row for row in csv.DictReader(io.StringIO(text))}
    assert rows["checks"]["Bounds"] == "1 of 2"
    assert float(rows["checks"]["time_low"]) < 1.501 < float(rows["checks"]["memory"])
    assert (rows["'=X_1"]["app"], rows["'=X_1"]["app_high"]) == ("0.05", "0.09")


def test_a_run_without_a_table_is_told_so(tmp_path):
    done = cli("table", store(tmp_path / "run", MORELLO), status=2)
    assert "run memory-safety" in done.stderr


@pytest.fixture(scope="module")
def widest(tmp_path_factory):
    """The real study's table, with its longest names and cells."""
    study = load_study("memory-safety")
    folder = tmp_path_factory.mktemp("runs") / "widest"
    names = dict.fromkeys(["native", *study.optional_mechanisms])
    mechanisms = {name: ({}, (1 + index, 1 + index), {}) for index, name in enumerate(names)}
    store(folder, mechanisms, study=study.model_dump(mode="json", exclude_defaults=True))
    seen = {"params": {}, "outcome": "contained", "evidence": "", "tries": 9, "caught": 8}
    with RunWriter(folder, resume=True) as writer:
        for probe in study.error_table.probes:
            writer.append(PROBES, ProbeResult(probe=probe, mechanism="mte-sync", **seen))
    return folder


def test_the_studys_table_fits_a_terminal_in_one_piece(widest):
    shown = cli("table", widest).stdout.splitlines()
    assert max(map(len, shown)) <= 80
    assert shown[1].split()[-14::13] == ["Heap", "PgSQL"]


def test_its_latex_fits_the_page_of_a_paper(widest, linux, tmp_path):
    need("pdflatex")
    cli("table", widest, linux, "-o", tmp_path / "table.tex")
    cli("table", linux, "-o", tmp_path / "small.tex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}"
        r"\begin{document}Text.\input{table}\input{small}\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout.decode()
    assert b"Overfull" not in done.stdout


def test_other_work_keeps_the_probes_and_a_stack_comes_alone():
    plan = make_plan(Options(study="memory-safety", experiments=["cpu"]).to_study())
    assert {point.workload.name for point in plan.probes} == set(plan.study.error_table.probes)
    assert [each.name for each in plan.mechanisms if each.layers] == [
        "cfi+safe-stack+scudo+fortify"
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"published": [{"name": "X", "source": "s", "stops": {"Bonds": "yes"}}]}, "'Bounds'"),
        ({"published": [{"name": "X"}]}, "source"),
        ({"advisories": [{"name": "a", "total": 1, "within_reach": [{"count": 2}]}]}, "total"),
        ({"classes": LAYOUT["classes"] * 2}, "two columns"),
    ],
)
def test_a_bad_layout_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        validate(ErrorTable, LAYOUT | change, "study.toml")


def test_the_study_runs(tmp_path):
    options = ["-m", "native,asan", "-e", "call", "--param", "size=0", "--rounds", 1]
    options += ["-p", "heap-overflow,struct-overflow,struct-overread"]
    shown = cli("run", "memory-safety", *options, "--out", tmp_path / "run").stdout.splitlines()
    assert shown[0] == "What each mechanism stops, and what it costs"
    (row,) = (line.split() for line in shown if line.startswith("asan "))
    assert row[1:4] == ["1/1?", "-", "no"]


def test_the_studys_advisories_give_the_published_shares():
    table = Options(study="memory-safety").to_study().error_table
    [published] = table.published
    for each in table.advisories:
        within_reach = sum(group.count for group in each.within_reach)
        assert round(100 * within_reach / each.total) == published.shares[each.name][-1]
