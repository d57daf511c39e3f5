"""What must cross a wall for one call. Each binding writes its own C from this one plan."""

from collections.abc import Callable
from dataclasses import dataclass

from compartbench.interfaces.functions import BUFFERS, Function


@dataclass(frozen=True)
class Argument:
    index: int
    kind: str
    # Where it starts in a row of words, of which a buffer takes two: its place and its size.
    word: int

    @property
    def is_buffer(self) -> bool:
        return self.kind in BUFFERS

    @property
    def comes_back(self) -> bool:
        return self.kind == "out"

    @property
    def value(self) -> str:
        """Its name in the function's prototype."""
        return f"a{self.index}"

    @property
    def size(self) -> str:
        return f"n{self.index}"


def copy_plan(function: Function) -> list[Argument]:
    plan, word = [], 0
    for index, kind in enumerate(function.parameters):
        plan.append(Argument(index, kind, word))
        word += 2 if plan[-1].is_buffer else 1
    return plan


def argument_list(
    function: Function, scalar: Callable[[Argument], str], buffer: Callable[[Argument], str]
) -> str:
    """The arguments of a call, each written by the emitter for its kind."""
    return ", ".join(buffer(a) if a.is_buffer else scalar(a) for a in copy_plan(function))
