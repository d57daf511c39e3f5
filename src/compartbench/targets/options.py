"""The options after the `?` of a target's address."""

from collections.abc import Collection, Mapping
from urllib.parse import unquote

from compartbench.errors import InputError, unknown
from compartbench.units import parse_seconds


def split_address(address: str, known: Collection[str]) -> tuple[str, dict[str, str]]:
    """`ssh://board?a=1&b=2` gives `board` and the options."""
    place, _, query = address.partition("://")[2].partition("?")
    options = {}
    for pair in filter(None, query.split("&")):
        name, _, value = pair.partition("=")
        if name.lower() not in known:
            raise InputError(f"--target: {unknown('option', name, known)}")
        if not value or name.lower() in options:
            raise InputError(f"--target: give the option '{name}' once, as {name}=VALUE")
        options[name.lower()] = unquote(value)
    return place.removesuffix("/"), options


def seconds_in(options: Mapping[str, str], name: str, default: str) -> float:
    try:
        return parse_seconds(options.get(name, default))
    except ValueError as error:
        raise InputError(f"--target: {name}: {error}") from None
