"""What `trace` prints. It goes to standard error, because the command keeps standard output."""

from compartbench.report.console import console_for, print_message, print_table
from compartbench.report.document import Table
from compartbench.results.crossings import Trace
from compartbench.tracing.summary import calls_by_pair, headline

_BUSIEST = 5


def print_trace(trace: Trace) -> None:
    console = console_for(errors=True)
    print_message(console, headline(trace))
    busiest = calls_by_pair(trace).most_common(_BUSIEST)
    if rows := [[caller, callee, f"{calls:,}"] for (caller, callee), calls in busiest]:
        print_table(console, Table("", ["Caller", "Callee", "Calls"], rows, numeric=[2]))
    for caution in trace.cautions():
        print_message(console, f"Warning: {caution.message}")
