"""The layouts that come with the studies."""

import csv
import statistics
from collections import Counter

import pytest
from support import cli, pdflatex

from compartbench.analysis.summary import analyse
from compartbench.paper.layout import load_layout
from compartbench.paper.sources import open_paper
from compartbench.report.paper import records
from compartbench.report.paper.assembling import assemble
from compartbench.results.run import open_run
from compartbench.study.model import LAYOUTS, STUDIES, load_study


def test_each_layout_loads_and_belongs_to_a_study():
    used = {load_study(name).layout for name in STUDIES.built_in()} - {None}
    assert used == set(LAYOUTS.built_in())
    assert all(load_layout(path).claims for path in LAYOUTS.built_in().values())


def test_files_like_the_morello_studys_get_its_layout(tmp_path):
    loops = {"outside": [900, 920, 946], "purecap": [1800, 1840, 1892]}
    for place, times in loops.items():
        rows = [f"{n},int,{time}" for n, time in enumerate(times, 1)]
        (tmp_path / f"cpu-{place}.csv").write_text(
            "\n".join(["TrialNum,Operation,CPU Time (ms)", *rows])
        )
    messages = [f"{n},1024,0.00{n},0.010,0.01{n}" for n in range(1, 5)]
    header = "Test,Message Size (Bytes),Write Time (ms),Read Time (ms),Total Time (ms)"
    (tmp_path / "pipe-outside.csv").write_text("\n".join([header, *messages]))
    cli("import", "--out", "run", "a=*-outside.csv", "b=cpu-purecap.csv", cwd=tmp_path)
    cli("report", "run", "--paper", "--format", "tex", "-o", "paper", cwd=tmp_path)

    text, log = pdflatex(tmp_path / "paper", "report")
    assert text and "Schuch and Molina-Jimenez" in text, log
    assert "Table 5: A loop" in text and ": Table 5" not in text
    [figure] = (tmp_path / "paper/report-parts").glob("figure-7*.csv")
    assert figure.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
    outside, inside = csv.DictReader(figure.read_text().splitlines())
    assert (float(outside["value"]), float(inside["value"]), inside["unit"]) == (922, 1844, "ms")
    assert float(outside["sd"]) == pytest.approx(statistics.stdev(loops["outside"]))
    keys = (tmp_path / "paper/report-parts/values.tex").read_text()
    assert r"\cbdefine{Table-5/int/Overhead}{100.00}" in keys
    assert r"\cbdefine{Table-7/3/Write}{0.00300}" in keys


def test_a_run_with_no_layout_is_told_which_there_are(make_run):
    done = cli("report", make_run("run", {"native": 1}, rounds=1), "--paper", status=2)
    assert "--layout" in done.stderr and "morello-compartments" in done.stderr


@pytest.mark.parametrize("name", LAYOUTS.built_in())
def test_each_place_of_a_built_in_layout_has_a_key_of_its_own(make_run, name):
    analyses = [analyse(open_run(make_run("run", {"native": 1}, rounds=2)))]
    values = records.values(assemble(open_paper(LAYOUTS.find(name), analyses)))
    keys = Counter((each["item"], each["panel"], each["row"], each["column"]) for each in values)
    assert keys and not [key for key, count in keys.items() if count > 1]
