"""What a run stores of each library that `--isolate` put behind a wall."""

from pydantic import BaseModel, ConfigDict


class LibraryUse(BaseModel):
    """From one untimed run, as counted by the processes that did the work."""

    model_config = ConfigDict(allow_inf_nan=False, frozen=True)

    library: str
    calls: int = 0
    callbacks: int = 0
    bytes: int = 0
    # Calls that the program's side could answer by itself.
    answered_locally: int = 0
    # Of the library's process.
    starts: int = 0
    faults: int = 0
    loaded_by: list[str] = []
    # The programs that checked the filter of their library's process, and had no copy mapped.
    called_by: list[str] = []
    # Where the wall did not hold.
    gaps: list[str] = []
    # Crashes, hangs, refused answers, and functions that are not described.
    troubles: list[str] = []
    # The nanoseconds that the wall should add to the run, by these counts.
    predicted: float | None = None

    @property
    def crossings(self) -> int:
        return self.calls + self.callbacks

    @property
    def why_idle(self) -> str | None:
        """Why this wall's cost cannot be measured."""
        if self.calls:
            return None
        what = "was loaded, but never called" if self.loaded_by else "was never loaded or called"
        through = f" through its wall: {'; '.join(self.gaps)}" if self.gaps else ""
        return f"{self.library} {what}{through}"
