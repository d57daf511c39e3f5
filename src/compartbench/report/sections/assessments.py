"""Past vulnerabilities and porting effort, from all the folders of a report together."""

from collections.abc import Iterator, Sequence

from compartbench.analysis.model import Analysis
from compartbench.report.assessments import advisory_blocks, port_blocks
from compartbench.report.document import Block
from compartbench.results.assessments import advisories_in, ports_in

ORDER = 80


def joined(analyses: Sequence[Analysis]) -> Iterator[Block]:
    if files := [file for each in analyses for file in advisories_in(each.run.folder)]:
        yield from advisory_blocks(files)
    if ports := [port for each in analyses for port in ports_in(each.run.folder)]:
        yield from port_blocks(ports)
