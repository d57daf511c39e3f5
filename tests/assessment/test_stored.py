from pathlib import Path

from compartbench.analysis.summary import analyse
from compartbench.report import macros
from compartbench.report.output import render
from compartbench.results.run import open_run


def test_the_stored_format_still_reads():
    analyses = [analyse(open_run(Path(__file__).parent / "format-1"))]
    values = macros.values(analyses)
    assert values["advisories/advisories/with_compartments/share"] == "80%"
    assert values["port-effort/demo/source/share"] == "50.0%"
    assert "| EXAMPLE-6 | 8 | affects only Windows |" in render(analyses, "md", None)
