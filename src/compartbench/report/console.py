"""Prints tables and text, no wider than the terminal."""

import os
from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from compartbench.report.document import Block, Bullets, Code, Paragraph, Table
from compartbench.report.grid import table_lines, wrapped
from compartbench.terminal_text import harmless

_USUAL_WIDTH = 80
_LEAST_WIDTH = 20


def console_for(errors: bool = False) -> Console:
    """Takes no text for markup. It is as wide as COLUMNS says, or the terminal is, or else 80."""
    console = Console(stderr=errors, markup=False, emoji=False, highlight=False)
    asked = os.environ.get("COLUMNS", "")
    if asked.isdecimal() and int(asked) > 0:
        console.width = max(int(asked), _LEAST_WIDTH)
    elif not console.is_terminal or console.width < _LEAST_WIDTH:
        console.width = _USUAL_WIDTH
    return console


def print_table(console: Console, table: Table) -> None:
    console.print(Text("\n").join(table_lines(console, table)), soft_wrap=True)


def print_text(console: Console, text: str, indent: int = 0) -> None:
    for line in wrapped(console, Text(harmless(text)), console.width - indent):
        console.print(Text(" " * indent) + line, soft_wrap=True)


def _print_item(console: Console, text: str) -> None:
    """Its later lines are set in, so that one sees where the next item begins."""
    for index, line in enumerate(wrapped(console, Text(harmless(text)), console.width - 4)):
        console.print(Text("    " if index else "  ") + line, soft_wrap=True)


def print_message(console: Console, message: str) -> None:
    """Wrapped for a reader. In a log it stays on one line, where a search can find it."""
    if console.is_terminal:
        text = message.lstrip(" ")
        print_text(console, text, indent=len(message) - len(text))
    else:
        console.print(harmless(message), soft_wrap=True)


def print_blocks(blocks: Iterable[Block]) -> None:
    console = console_for()
    for block in blocks:
        match block:
            case Table():
                print_table(console, block)
            case Paragraph():
                print_text(console, block.text)
            case Bullets():
                for item in block.items:
                    _print_item(console, item)
            case Code():
                console.print(harmless(block.text), soft_wrap=True)
