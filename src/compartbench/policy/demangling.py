"""The names of C++ and Rust functions as their source has them."""

import re
import shutil
import subprocess
from collections.abc import Iterable

LONGEST = 120
_MANGLED = re.compile(r"_[ZR][\w.$]{1,4000}", re.ASCII)


def readable(symbols: Iterable[str]) -> dict[str, str]:
    """By symbol. Without binutils' c++filt, or LLVM's, each stays as it is."""
    names = {symbol: symbol for symbol in symbols}
    mangled = list(filter(_MANGLED.fullmatch, names))
    if mangled and (program := shutil.which("c++filt") or shutil.which("llvm-cxxfilt")):
        text = "".join(f"{symbol}\n" for symbol in mangled)
        done = subprocess.run(
            [program], input=text, capture_output=True, text=True, errors="replace"
        )
        for symbol, name in zip(mangled, done.stdout.splitlines(), strict=False):
            names[symbol] = name if len(name) <= LONGEST else f"{name[: LONGEST - 3]}..."
    return names
