"""What an importer makes of one file."""

from dataclasses import dataclass, field

from compartbench.results.model import Caution, ExperimentInfo, MechanismInfo, Record

# The mechanism of a file that names none, and takes its label as its name.
UNNAMED = ""


@dataclass
class Imported:
    kind: str
    experiments: dict[str, ExperimentInfo]
    records: list[Record]
    # The baseline comes first.
    mechanisms: list[MechanismInfo] = field(default_factory=lambda: [MechanismInfo(name=UNNAMED)])
    warnings: list[Caution] = field(default_factory=list)
    # Whether the format itself fixes the unit of time, so that `--unit` cannot.
    fixed_unit: bool = True
