import csv
import io

import pytest
from support import cli, pdflatex

from compartbench.analysis.summary import analyse
from compartbench.report import raw_csv
from compartbench.report.document import Table
from compartbench.report.latex import CHARACTER_MACRO, tabular
from compartbench.report.output import render
from compartbench.results.run import open_run

ODD = "a_b&<i>=1+1"
FORMULA = "=SUM(1)"


@pytest.fixture
def odd_run(make_run):
    return make_run("run", {"native": 1, ODD: 2, FORMULA: 3}, noise=0, probes={ODD: "contained"})


def test_latex_compiles_and_a_paper_takes_its_numbers(odd_run, tmp_path):
    paper = tmp_path / "my paper"
    cli("report", odd_run, "--format", "tex", "-o", paper)
    text, log = pdflatex(paper, "report")
    assert text and "b&<i>=1+1" in text, log
    [table] = (paper / "report-parts").glob("table-startup-launch*.tex")
    [figure] = (paper / "report-parts").glob("figure-ratio*.pdf")
    assert r"\toprule" in table.read_text()
    body = (
        r"\input{report-parts/values}"
        r"It costs \cbvalue{startup/size=4096/launch/a_b(26)(3C)i(3E)=1+1/ratio} times as much."
        rf"\par\input{{report-parts/{table.name}}}\includegraphics{{report-parts/{figure.name}}}"
    )
    text, log = pdflatex(paper, "own", body)
    assert text and "It costs 2.00 times" in text, log
    text, log = pdflatex(paper, "stale", body + r"\cbvalue{startup/gone}")
    assert text is None and "No value has the key startup/gone" in log


def test_a_new_report_removes_the_parts_of_the_old_one(make_run, tmp_path):
    output = tmp_path / "report.tex"
    render([analyse(open_run(make_run("a", {"a": 1}, rounds=1)))], "tex", output)
    (tmp_path / "report-parts/mine.tex").write_text("kept")
    render([analyse(open_run(make_run("b", {"a": 1}, rounds=1, experiment="x")))], "tex", output)
    names = " ".join(path.name for path in (tmp_path / "report-parts").iterdir())
    assert "startup" not in names and "table-x-launch" in names and "mine.tex" in names


def test_any_character_stays_text_in_latex(tmp_path):
    cells = ["[1]", "*", "(x)", r"\input{secret} ^^5c $x$ %", "--flag é 漢 þ \x00"]
    cells.append("".join(map(chr, range(33, 127))))
    wide = Table("", ["Row", *(f"column{n}" for n in range(30))], [["[x]"] * 31])
    tables = [Table("", ["#"], [[cell] for cell in cells]), wide]
    body = CHARACTER_MACRO + "\n".join(tabular(table, "tabular") for table in tables)
    text, log = pdflatex(tmp_path, "text", body)
    assert text, log
    for expected in ("[1]", "input{secret}", "^^5c", "$x$ %", "--flag", "[U+6F22]"):
        assert expected.replace(" ", "") in text.replace(" ", "")


def test_names_stay_text_in_html_markdown_and_csv(odd_run):
    run = open_run(odd_run)
    html, markdown, summary = (render([analyse(run)], each, None) for each in ("html", "md", "csv"))
    assert "a_b&amp;&lt;i&gt;=1+1" in html and "<i>" not in html
    assert r"a\_b\&\<i\>=1+1" in markdown and "<i>" not in markdown
    for text in (summary, raw_csv.write([run])):
        names = {row["mechanism"] for row in csv.DictReader(io.StringIO(text))}
        assert names == {"native", ODD, f"'{FORMULA}"}
