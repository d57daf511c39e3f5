"""Turns the text of flags into options."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import typer

from compartbench.errors import InputError
from compartbench.study.options import Options
from compartbench.units import split_commas

_FIELD_NAMES = {"param": "params", "input_": "input"}


def parse_names(texts: Sequence[str]) -> list[str]:
    return [name for text in texts for name in split_commas(text)]


def parse_pairs(option: str, texts: Sequence[str]) -> dict[str, str]:
    pairs = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals or not name.strip():
            raise InputError(f"{option} takes NAME=VALUE, not '{text[:80]}'")
        if name.strip() in pairs:
            raise InputError(f"{option}: '{name}' is given twice")
        pairs[name.strip()] = value
    return pairs


def parse_params(texts: Sequence[str]) -> dict[str, list[str]]:
    """`size=1,2,kind=int`: a word without `=` is one more value for the key before it."""
    params: dict[str, list[str]] = {}
    for text in texts:
        values = None
        for word in split_commas(text):
            key, equals, value = word.partition("=")
            if equals:
                values = params.setdefault(key.strip(), [])
            if values is None or (equals and not value):
                raise InputError(f"--param takes KEY=VALUE[,VALUE...], not '{text[:80]}'")
            values.append(value.strip() if equals else word)
    return params


def parse_options(**flags: Any) -> Options:
    """`flags` are named as the fields of `Options`. One that was not given is None."""
    given = {name: value for name, value in flags.items() if value is not None}
    for name in given.keys() & {"mechanisms", "experiments", "probes", "require", "isolate"}:
        given[name] = parse_names(given[name])
    for name in given.keys() & {"wrap", "check", "binary", "build"}:
        given[name] = parse_pairs(f"--{name}", given[name])
    instruments = (text.partition("=") for text in given.get("measure", ()))
    given["measure"] = {name: setting for name, _, setting in instruments}
    given["params"] = parse_params(given.get("params", ()))
    return Options(**given)


def options_of(context: typer.Context, **own: Any) -> Options:
    """From each of a command's flags that is named as a field of `Options`, and its `--`."""
    flags = {_FIELD_NAMES.get(name, name): value for name, value in context.params.items()}
    known = {each.name: flags[each.name] for each in fields(Options) if each.name in flags}
    return parse_options(**known | own, command=context.obj)
