"""`compartbench describe`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from compartbench.interfaces.drafting import Draft

MOST_SHOWN = 25


def _print(drafted: "Draft", out: Path) -> None:
    from compartbench.report.console import console_for, print_text

    console, described = console_for(), len(drafted.file.functions)
    print_text(console, f"Described in {out}: {described} functions.")
    if count := len(drafted.without_error):
        print_text(
            console,
            f"With no error value, so that a crash in one stops the program: {count}. "
            'A note such as "*.else" = [-1, "null", "return"] gives them one.',
        )
    if count := len(drafted.undeclared):
        print_text(console, f"In no header, such as {drafted.undeclared[0]}: {count}.")
    questions = list(dict.fromkeys(q for asked in drafted.questions.values() for q in asked))
    if questions:
        print_text(
            console,
            f"Unsettled, so that a call to one stops the program: {len(drafted.questions)}. "
            "Settle those that your program calls, in a file for --notes:",
        )
    for question in questions[:MOST_SHOWN]:
        print_text(console, question, 2)
    if len(questions) > MOST_SHOWN:
        print_text(console, f"All {len(questions)} are at the end of {out}.", 2)


def command(
    library: Annotated[str, typer.Argument(metavar="LIB", help="Its name, soname or path.")],
    header: Annotated[
        list[Path], typer.Option(metavar="FILE", help="A header that declares its functions.")
    ],
    out: Annotated[Path, typer.Option("-o", "--out", metavar="FILE", help="The file to write.")],
    notes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Settles what the header cannot tell.")
    ] = None,
    include: Annotated[
        list[str] | None, typer.Option("-I", metavar="DIR", help="Look for headers here too.")
    ] = None,
    define: Annotated[
        list[str] | None, typer.Option("-D", metavar="NAME[=VALUE]", help="Define a macro.")
    ] = None,
) -> None:
    """Draft the description of a library, for --isolate, from its header."""
    from compartbench.errors import InputError
    from compartbench.interfaces.drafting import draft, draft_text
    from compartbench.whole_files import write_whole

    if out.resolve() in [each.resolve() for each in (*header, Path(library), notes) if each]:
        raise InputError(f"-o: {out} is one of the inputs, and would be lost")
    flags = [*(f"-I{each}" for each in include or []), *(f"-D{each}" for each in define or [])]
    drafted = draft(library, header, flags, notes)
    try:
        write_whole(out, draft_text(drafted).encode())
    except OSError as error:
        raise InputError(f"-o: {out}: {error.strerror}") from None
    _print(drafted, out)
