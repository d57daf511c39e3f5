"""Short names for command lines that say which is which."""

import unicodedata
from collections import Counter
from os.path import commonprefix

LONGEST_NAME = 60
# Of a long start that names share, this much is kept.
_CONTEXT = 15


def _text(words: list[str]) -> str:
    return "".join(filter(str.isprintable, unicodedata.normalize("NFC", " ".join(words)))).strip()


def _terms(words: list[str]) -> list[str]:
    """An option goes with the word after it, since a bare `4` says nothing."""
    terms: list[str] = []
    for before, word in zip(["", *words], words, strict=False):
        if before.startswith("-") and "=" not in before and not word.startswith("-"):
            terms[-1] += f" {word}"
        else:
            terms.append(word)
    return terms


def _differing(commands: list[list[str]]) -> list[str]:
    """A command that has no term of its own is named by its program."""
    split = [_terms(words) for words in commands]
    shared = Counter(split[0])
    for terms in split:
        shared &= Counter(terms)
    texts = []
    for terms in split:
        own = (Counter(terms) - shared).elements()
        texts.append(_text(list(own) or terms[:1]))
    return texts


def _cut(text: str, texts: list[str]) -> str:
    """Keeps the place at which it parts from those that start alike."""
    alike = {each for each in texts if each[:LONGEST_NAME] == text[:LONGEST_NAME]}
    if len(alike) > 1:
        start = commonprefix(list(alike))  # noqa: RUF071 - these are not paths
        text = "..." + text[len(start) - _CONTEXT :]
    return text[:LONGEST_NAME].strip() or "command"


def names_of(commands: list[list[str]]) -> list[str]:
    """Each command is a list of words. No two names are the same."""
    texts = list(map(_text, commands))
    if len(set(texts)) > 1 and max(map(len, texts)) > LONGEST_NAME:
        texts = _differing(commands)
    names = [_cut(text, texts) for text in texts]
    if len(set(names)) < len(names):
        return [f"{name} #{place}" for place, name in enumerate(names, 1)]
    return names
