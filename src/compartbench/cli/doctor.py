from pathlib import Path
from typing import Annotated

import typer

from compartbench.cli import _options as shared
from compartbench.errors import InputError

SELF_TEST_FILE = "compartbench-self-test.txt"


def _self_test(address: str, out: Path, allow_crash_risk: bool) -> None:
    from compartbench.report import self_test as wording
    from compartbench.report.console import console_for, print_blocks, print_text
    from compartbench.runner.self_test.running import self_test
    from compartbench.whole_files import write_whole

    for state in self_test(address, allow_crash_risk):
        # A pipe could not take back what it was given.
        if not state.running or out.is_file() or not out.exists():
            write_whole(out, wording.file_text(state).encode())
    print_blocks(wording.blocks(state))
    print_text(console_for(), f"Wrote {out}. It names no user or machine, and can be sent to us.")
    if state.that("fails"):
        raise typer.Exit(1)


def command(
    target: shared.Target = None,
    mechanisms: shared.Mechanisms = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Show each proof, each reason, and the host.")
    ] = False,
    self_test: Annotated[
        bool, typer.Option("--self-test", help="Check what compartbench assumes of the target.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", metavar="FILE", help=f"For --self-test. Default: {SELF_TEST_FILE}."
        ),
    ] = None,
    allow_crash_risk: shared.AllowCrashRisk = False,
) -> None:
    """Try each mechanism for real, and say how to get the missing ones."""
    from compartbench.mechanisms.model import MECHANISMS, load_mechanism
    from compartbench.report import availability
    from compartbench.report.console import console_for, print_blocks, print_text
    from compartbench.report.document import Table
    from compartbench.runner.doctor import diagnose
    from compartbench.study.model import Study

    if self_test and mechanisms:
        raise InputError("--self-test chooses its own mechanisms, so it takes no -m")
    if self_test:
        _self_test(target or "local", out or Path(SELF_TEST_FILE), allow_crash_risk)
        return
    if out or allow_crash_risk:
        raise InputError("--out and --allow-crash-risk go with --self-test")
    names = ",".join(mechanisms).split(",") if mechanisms else MECHANISMS.built_in()
    found = diagnose(Study(target=target or "local"), [load_mechanism(name) for name in names])
    # Someone who names a mechanism or a target may well have the special platform that it needs.
    entries = found.availability(fold_platforms=not (mechanisms or target))
    print_blocks(availability.blocks(entries, "Works here", verbose))
    console = console_for()
    if verbose:
        print_blocks([Table("", ["Host", ""], [[fact.name, fact.value] for fact in found.facts])])
    else:
        print_text(console, "--verbose shows each proof, each reason, and the host.")
    for caution in found.cautions:
        print_text(console, f"warning ({caution.code}): {caution.message}")
