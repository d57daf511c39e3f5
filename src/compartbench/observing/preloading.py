"""Finds the programs of a process tree that never load a library which should be preloaded."""

from collections.abc import Sequence

from compartbench.observing.model import Act, Use

# A loader opens what is preloaded within its first few calls.
_MOST_LOADING_CALLS = 200
_MOST_NAMED = 1000


class Preloading:
    def __init__(self) -> None:
        self.library = ""
        self.missed_by: dict[str, None] = {}
        # By process: the program that it has started, and its calls so far without the library.
        self._waiting: dict[str, tuple[str, int]] = {}

    def started(self, process: str, program: str) -> None:
        self.ended(process)
        if self.library:
            self._waiting[process] = program, 0

    def called(self, process: str, uses: Sequence[Use]) -> None:
        if process not in self._waiting:
            return
        program, calls = self._waiting.pop(process)
        if Use(Act.READ, self.library) not in uses:
            self._waiting[process] = program, calls + 1
            if calls > _MOST_LOADING_CALLS:
                self.ended(process)

    def ended(self, process: str, killed: bool = False) -> None:
        """One that was killed may not have come as far as loading."""
        waiting = self._waiting.pop(process, None)
        if waiting and not killed and len(self.missed_by) < _MOST_NAMED:
            self.missed_by[waiting[0]] = None
