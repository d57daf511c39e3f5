import textwrap
from collections.abc import Sequence


def as_comment(lost: Sequence[str]) -> str:
    """A line break in a path, or a backslash at a line's end, must not end the comment."""
    lines = ["# Exported by compartbench. What this format cannot express:"]
    for each in lost:
        text = "".join(sign if sign.isprintable() and sign != "\\" else "?" for sign in each)
        lines += textwrap.wrap(text, 80, initial_indent="# - ", subsequent_indent="#   ")
    return "\n".join(lines) + "\n"
