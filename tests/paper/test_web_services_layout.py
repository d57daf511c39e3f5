"""The web-services layout, over counts and assessments whose values are known."""

from collections import Counter

import pytest

from compartbench.analysis.summary import analyse
from compartbench.assessment.shares import assess
from compartbench.paper.sources import open_paper
from compartbench.report.canvas import render
from compartbench.report.document import Figure, Table
from compartbench.report.paper import records
from compartbench.report.paper.assembling import assemble
from compartbench.results.assessments import ADVISORIES, PORT_EFFORT, Effort, Port, store
from compartbench.results.crossings import Trace, calls_from, write_trace
from compartbench.results.folder import RunWriter
from compartbench.results.run import open_run
from compartbench.study.model import LAYOUTS

TABLE = """id,date,severity,threat,cwe,memory_safety,crash_only_dos
A-1,2020-01-02,low,rce,787 119,mitigated,no
A-2,,,dos,400,none,yes
A-3,,,disclosure,284,partial,no
A-4,,,dos,89,none,no
"""


def port(name, changed, total):
    effort = Effort.model_validate(
        dict.fromkeys(Effort.model_fields, 1) | {"lines_changed": changed, "lines_total": total}
    )
    texts = dict.fromkeys(("range", "base", "port", "cloc"), "x")
    return Port(repository=name, source=effort, tests=effort, not_counted=[], **texts)


def filled(*folders):
    analyses = [analyse(open_run(folder)) for folder in folders]
    report = assemble(open_paper(LAYOUTS.find("web-services"), analyses))
    values = {(v["item"], v["panel"], v["row"], v["column"]): v for v in records.values(report)}
    return report, values, {each.item.name: each.blocks for each in report.items}


def test_the_model_fills_the_counts_under_its_label(make_run):
    counts = {"trampoline-ungrouped": 400, "trampoline": 150, "trampoline-policy": 100}
    cell = {"experiment": "grpc", "params": {"security": "plain"}}
    cells = [
        cell | {"mechanism": name, "counts": {"crossings per request": count}}
        for name, count in counts.items()
    ]
    folder = make_run("run", dict.fromkeys(["native", *counts], 1), rounds=2, cells=cells)
    report, values, _ = filled(folder)
    entries = values["EXECUTIVE_ENTRY figure", "", "plain, default policy", "Twice the crossings"]
    assert (entries["value"], entries["labels"], entries["published"]) == (300, ["modelled"], "900")
    assert values["The policy's saving", "", "plain", "Crossings"]["value"] == 50
    assert values["Section 4, transitions", "", "streaming", "Cut"]["value"] == 75
    assert "hwpmc" in values["The policy's saving", "", "plain", "The counter"]["missing"]
    assert {claim.verdict for claim in report.claims} == {"not measured here"}


def test_assessments_and_a_trace_fill_their_places(tmp_path):
    for name in ("NGINX", "postgresql"):
        (tmp_path / f"{name}.csv").write_text(TABLE)
    store(tmp_path / "past", ADVISORIES, [assess(path) for path in sorted(tmp_path.glob("*.csv"))])
    store(tmp_path / "effort", PORT_EFFORT, [port("nginx-cheri", 59, 1000), port("mine", 5, 50)])
    calls = {("/n", "libc.so.7", "memcmp"): 6, ("/n", "libc.so.7", "read"): 2, ("/n", "z", "f"): 2}
    with RunWriter(tmp_path / "calls") as writer:
        write_trace(writer, Trace(format=1, source="kdump", subject="n", calls=calls_from(calls)))
    report, values, blocks = filled(*(tmp_path / name for name in ("past", "effort", "calls")))

    def row(item, title, panel=""):
        return [v["value"] for key, v in values.items() if key[:3] == (item, panel, title)]

    assert row("Mitigation figures", "nginx") == [25, 50, 50, 75]
    assert row("CWE text", "nginx: buffer overflow") == pytest.approx([40])
    assert row("CWE text", "PostgreSQL: the rest") == pytest.approx([60])
    assert row("CWE text", "PostgreSQL: mitigated of the rest") == pytest.approx([200 / 3])
    assert row("Porting table and figure", "nginx", "source") == [59, 1000, 1, 1]
    assert row("Porting in all", "All") == [None] * 5
    assert Counter(claim.verdict for claim in report.claims)["differs"] == 3

    chart = blocks["Porting table and figure"][0]
    bars = {name: (lines, share) for name, lines, _, share in chart.data()}
    assert (bars["nginx"], bars["mine x"], bars["nginx, published"][0]) == ((59, 5.9), (5, 10), 118)
    weaknesses = blocks["CWE figure"][0]
    assert list(weaknesses.data())[1] == ["buffer overflow", 2, 40, 0, 0, 0, 0]
    for figure in (chart, weaknesses):
        assert isinstance(figure, Figure) and render(figure, "pdf").startswith(b"%PDF")
    listed = next(block for block in blocks["Appendix B"] if isinstance(block, Table))
    assert listed.rows[0] == ["A-1", "2020-01-02", "low", "rce", "119, 787", "mitigated"]
    assert blocks["Section 5"][0].rows[0] == ["libc.so.7", "8", "80.0%", "60.0%"]
