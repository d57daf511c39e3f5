from typing import Annotated

import typer

from compartbench.cli import _options as shared


def command(
    target: shared.Target = None,
    mechanisms: shared.Mechanisms = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Show each proof, each reason, and the host.")
    ] = False,
) -> None:
    """Try each mechanism for real, and say how to get the missing ones."""
    from compartbench.mechanisms.model import MECHANISMS, load_mechanism
    from compartbench.report import availability
    from compartbench.report.console import console_for, print_blocks, print_text
    from compartbench.report.document import Table
    from compartbench.runner.doctor import diagnose
    from compartbench.study.model import Study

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
