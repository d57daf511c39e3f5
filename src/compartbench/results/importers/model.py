"""What an importer makes of one file."""

from dataclasses import dataclass, field

from compartbench.results.model import Caution, ExperimentInfo, MechanismInfo, Params, Record

# The mechanism of a file that names none, and takes its label as its name.
UNNAMED = ""
MAX_MECHANISMS = 200


@dataclass(slots=True)
class Sample:
    """Waits to become a Record, in a fraction of the memory."""

    experiment: str
    params: Params
    mechanism: str
    status: str = "ok"
    values: dict[str, float] = field(default_factory=dict)
    series: list[dict[str, float]] = field(default_factory=list)
    clock_step: float | None = None
    detail: str = ""
    # The command or the run that it came from, if the file says. A cell has only one.
    origin: str = ""

    def record(self) -> Record:
        return Record.model_validate(self, from_attributes=True)


@dataclass
class Imported:
    kind: str
    experiments: dict[str, ExperimentInfo]
    records: list[Sample]
    # The baseline comes first.
    mechanisms: list[MechanismInfo] = field(default_factory=lambda: [MechanismInfo(name=UNNAMED)])
    warnings: list[Caution] = field(default_factory=list)
    # Whether the format itself fixes the unit of time, so that `--unit` cannot.
    fixed_unit: bool = True
