"""What a stage gives back for the list that it was given."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from compartbench.results.model import Caution, Record

Ready = TypeVar("Ready")
Next = TypeVar("Next")
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Batch(Generic[Ready, Key]):
    """Stages work on whole lists, because each trip to a remote target is slow."""

    ready: Sequence[Ready] = ()
    # What cannot run here, and why.
    skipped: Mapping[Key, str] = field(default_factory=dict)
    # What should have run, and went wrong.
    failures: Sequence[Record] = ()
    cautions: Sequence[Caution] = ()

    def __add__(self, other: "Batch[Ready, Key]") -> "Batch[Ready, Key]":
        return Batch(
            [*self.ready, *other.ready],
            {**self.skipped, **other.skipped},
            [*self.failures, *other.failures],
            [*self.cautions, *other.cautions],
        )

    def then(self, stage: "Callable[[Sequence[Ready]], Batch[Next, Key]]") -> "Batch[Next, Key]":
        """Takes what is ready through another stage, and keeps the account of the rest."""
        rest: Batch[Next, Key] = Batch((), self.skipped, self.failures, self.cautions)
        return rest + stage(self.ready) if self.ready else rest
