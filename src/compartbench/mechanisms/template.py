"""Command lines in a definition: words with {placeholders}, and groups that depend on them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

from pydantic import Discriminator, Tag

from compartbench.definitions import Definition

Values = Mapping[str, str | bool | Sequence[str] | Mapping[str, str]]
_PLACEHOLDER = re.compile(r"(?<!\$)\{([a-z][a-z0-9_]*)\}")


class Group(Definition):
    """Words that are included on a condition, or once for each {item} of a list.

    In a table, each {item} also has a {value}.
    """

    args: list[str]
    when: str | None = None
    unless: str | None = None
    each: str | None = None


Word = Annotated[
    Annotated[str, Tag("[word]")] | Annotated[Group, Tag("[group]")],
    Discriminator(lambda word: "[group]" if isinstance(word, dict | Group) else "[word]"),
]
Template = list[Word]


def placeholders(template: Sequence[str | Group]) -> Iterator[str]:
    for word in template:
        if isinstance(word, str):
            yield from _PLACEHOLDER.findall(word)
        else:
            yield from filter(None, (word.when, word.unless, word.each))
            yield from (name for name in placeholders(word.args) if name not in ("item", "value"))


def fill(word: str, values: Values) -> str:
    """One pass, so that braces inside a value stay text."""

    def replace(found: re.Match[str]) -> str:
        value = values.get(found[1], found[0])
        return str(value) if isinstance(value, str | bool) else " ".join(value)

    return _PLACEHOLDER.sub(replace, word)


def expand(template: Sequence[str | Group], values: Values) -> list[str]:
    words = []
    for word in template:
        if isinstance(word, str):
            words.append(fill(word, values))
        elif (word.when and not values[word.when]) or (word.unless and values[word.unless]):
            continue
        elif word.each:
            items = values[word.each]
            for item in [items] if isinstance(items, str | bool) else items:
                value = {"value": items[str(item)]} if isinstance(items, Mapping) else {}
                words += expand(word.args, {**values, "item": item, **value})
        else:
            words += expand(word.args, values)
    return words
