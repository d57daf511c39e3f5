"""How `report` and the assessments show their results."""

import json
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from compartbench.analysis.summary import analyse
from compartbench.errors import InputError, unknown
from compartbench.report.console import print_blocks
from compartbench.report.document import Block
from compartbench.report.output import format_names, prepare_output, render
from compartbench.results.assessments import store
from compartbench.results.model import Stored
from compartbench.results.run import open_run
from compartbench.whole_files import write_whole


def emit(text: str, output: Path | None) -> None:
    if output:
        write_whole(output, text.encode())
        print(f"Report: {output}")
    else:
        sys.stdout.buffer.write(text.encode())


def assessment_format(given: str | None, output: Path | None) -> str:
    known = ["text", *format_names()]
    name = (given or (output.suffix[1:] if output else "text")).lower()
    if name not in known:
        raise InputError(f"{unknown('format', name, known)} Choose one with --format.")
    if name == "text" and output:
        raise InputError("-o needs a --format other than text")
    return name


def present_assessment(
    entries: Sequence[Stored],
    blocks: Iterable[Block],
    *,
    stored_as: str,
    json_key: str,
    format: str,
    out: Path | None,
    output: Path | None,
) -> None:
    with tempfile.TemporaryDirectory(prefix="compartbench-") as scratch:
        folder = out or Path(scratch, "assessment")
        store(folder, stored_as, entries)
        output = output and prepare_output(output, format)
        if format == "text":
            print_blocks(blocks)
        elif format == "json":
            listed = [entry.model_dump() for entry in entries]
            emit(json.dumps({"format": 1, json_key: listed}, indent=1) + "\n", output)
        else:
            emit(render([analyse(open_run(folder))], format, output), output)
