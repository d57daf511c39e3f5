"""Which of the variables that a wall withholds the program may read. No trace shows a getenv."""

import mmap
import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from compartbench.measure.same_work.files import is_stored
from compartbench.measure.same_work.remedies import flags, listed
from compartbench.observing.model import Act, Usage
from compartbench.results.model import Difference

MOST_SEARCHED_BYTES = 1 << 28
# A shell keeps these for itself, and sets them again.
_BOOKKEEPING = frozenset({"_", "PWD", "OLDPWD", "SHLVL", "SHELL", "HOSTNAME", "COLUMNS", "LINES"})
# Installed software names many variables that it reads only for some features, such as EDITOR.
_INSTALLED = re.compile(r"^/(usr|lib|lib64|bin|sbin|etc)/|/(site-packages|node_modules|lib)/")
_TUNING = re.compile(r"THREAD|JOBS|WORKERS|LIMIT|MEMORY|HEAP|LEVEL|_OPT(S|IONS)?$|FLAGS$")
# A shorter one turns up in machine code by chance.
_SHORTEST_IN_BINARY = 4


def _holds_word(text: bytes | mmap.mmap, name: str) -> bool:
    word, at = os.fsencode(name), -1
    while (at := text.find(word, at + 1)) >= 0:
        around = text[max(at - 1, 0) : at] + text[at + len(word) : at + len(word) + 1]
        if not re.search(rb"\w", around):
            return True
    return False


def _named_in(path: Path, names: Collection[str]) -> set[str]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as text:
        shortest = _SHORTEST_IN_BINARY if b"\0" in text[:1024] else 1
        return {name for name in names if len(name) >= shortest and _holds_word(text, name)}


def _difference(names: Collection[str]) -> Iterator[Difference]:
    if ordered := sorted(names):
        what = f"its environment lacks {listed(ordered)}, which the program names"
        yield Difference(what=what, remedy=flags("--allow-env", ordered))


@dataclass(frozen=True)
class Withheld:
    names: frozenset[str]
    command: Sequence[str]
    usage: Usage

    def _search(self, installed: bool, names: Collection[str]) -> set[str]:
        found: set[str] = set()
        budget, left = MOST_SEARCHED_BYTES, set(names) - _BOOKKEEPING
        for path in map(Path, filter(is_stored, self.usage.subjects(Act.RUN, Act.READ))):
            if left and bool(_INSTALLED.search(str(path))) == installed:
                size = path.stat().st_size if os.access(path, os.R_OK) and path.is_file() else 0
                if 0 < size <= budget:
                    budget -= size
                    found |= _named_in(path, left)
                    left -= found
        return found

    def causes(self) -> Iterator[Difference]:
        """Those in the command line or the user's own files, and those that tune a library."""
        line = os.fsencode(" ".join(self.command))
        found = {name for name in self.names - _BOOKKEEPING if _holds_word(line, name)}
        found |= self._search(installed=False, names=self.names)
        found |= self._search(installed=True, names=list(filter(_TUNING.search, self.names)))
        return _difference(found)

    def suspects(self) -> Iterator[Difference]:
        return _difference(self._search(installed=True, names=self.names))
