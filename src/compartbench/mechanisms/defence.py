"""What a mechanism's file says of a defence that the compiler or the processor gives."""

import re
from typing import Annotated

from pydantic import AfterValidator

from compartbench.definitions import Definition, OneOrMore
from compartbench.mechanisms.template import Template

# The setting that says how often a probe is repeated, for a defence that works by chance.
TRIES = "tries"


def _regular(expression: str) -> str:
    try:
        re.compile(expression)
    except re.error as error:
        raise ValueError(f"it is no regular expression: {error}") from None
    return expression


class Defence(Definition):
    """What turns it on. Its proof and its probes are also run without these."""

    # For compiling and for linking.
    flags: list[str] = []
    env: dict[str, str] = {}
    # More flags, for a stack that also has the named layer.
    beside: dict[str, list[str]] = {}
    # What it cannot share with another defence, such as malloc.
    holds: str | None = None
    # Matches the faults that are its doing.
    stops_with: Annotated[str, AfterValidator(_regular)] = ""


class Emulation(Definition):
    """How it is built and run on a machine that lacks the hardware."""

    # A shell command that succeeds where the hardware is.
    unless: str
    version: Template = []
    tools: dict[str, OneOrMore[str]] = {}
    compiler: Template
    prefix: Template
