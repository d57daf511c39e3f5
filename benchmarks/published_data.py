"""published_data.py DIR: checks our readers against the figures that the studies published.

DIR holds the studies' own files, in morello/ and advisories/. They are not part of this project.
"""

import sys
import tempfile
from pathlib import Path

from common import show

from compartbench.analysis.summary import analyse
from compartbench.assessment.shares import assess
from compartbench.paper.finding import find_layout
from compartbench.paper.sources import open_paper
from compartbench.report.paper import records
from compartbench.report.paper.assembling import assemble
from compartbench.results.importers.assemble import import_files
from compartbench.results.importers.files import sources_of
from compartbench.results.run import open_run

PUBLISHED = Path(sys.argv[1] if sys.argv[1:] else sys.exit(__doc__))


def check_layout(analysis):
    """The paper cuts two times short, rounds its peak, and takes percentages of rounded means."""
    paper = open_paper(find_layout([analysis.manifest], None), [analysis])
    compared = [each for each in records.values(assemble(paper)) if each["difference"]]
    unequal = [each for each in compared if each["difference"] != "equal"]
    assert {(each["item"], each["column"]) for each in unequal} == {
        ("Table 2", "Elapsed"),
        ("Section 2", "Memory"),
        ("Section 2", "At replica"),
        ("Table 5", "Overhead"),
        ("Table 6", "Overhead"),
    }
    equal = len(compared) - len(unequal)
    show("published cells that ours equal", f"{equal} of {len(compared)}", "182", equal == 182)


def check_morello(tmp_path):
    labels = ["out=*-out.csv", "in=*-purecap-c18n.csv", "bench=*-benchmark-*", "us=*seconds.csv"]
    arguments = [label.replace("=", f"={PUBLISHED}/morello/") for label in labels]
    import_files(tmp_path / "run", sources_of(arguments, []))
    analysis = analyse(open_run(tmp_path / "run"))
    cells = {(c.mechanism, analysis.name(c)): c for c in analysis.cells}
    for label, name, mean, sd in [
        ("out", "memory write (100 MiB)", 282.58377, 0.01386),
        ("out", "memory allocate (100 MiB)", 0.00227, 0.00477),
        ("in", "memory write (100 MiB)", 283.23856, 0.05831),
        ("in", "memory free (1000 MiB)", 0.44357, 1.00329),
        ("bench", "memory write (100 MiB)", 40.36876, 0.00484),
        ("out", "cpu (math)", 46758.72, None),
        ("in", "cpu (math)", 70780.49, None),
        ("bench", "cpu (math)", 52900.90, None),
        ("out", "pipe read (1 KiB)", 0.00325, None),
        ("in", "pipe read (1 KiB)", 0.07977, None),
    ]:
        assert round(cells[label, name].mean / 1e6, 5) == mean
        assert sd is None or round(cells[label, name].sd / 1e6, 5) == sd
    warnings = {warning.code: warning.message for warning in analysis.warnings}
    assert {"implausible-unit", "implausible-speedup", "clock-resolution"} < warnings.keys()
    assert "14,633.59 MiB with 3,537 replicas" in warnings["memory-falls"]
    assert len(analysis.series[0].series) == 8991
    check_layout(analysis)


def check_advisories():
    files = [
        assess(PUBLISHED / f"advisories/{name}.csv") for name in ("nginx", "redis", "postgres")
    ]
    assert [(f.total, f.fully, f.certain, f.possible, f.with_compartments) for f in files] == [
        (28, 5, 13, 13, 17),
        (21, 5, 6, 11, 11),
        (16, 2, 3, 3, 3),
    ]


with tempfile.TemporaryDirectory() as name:
    check_morello(Path(name))
check_advisories()
show("the published figures and warnings", "all found", "all", True)
