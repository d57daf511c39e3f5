"""The built-ins that stand in where the user names none."""

from pathlib import Path

from compartbench.definitions import Definition, read_toml, validate


class Defaults(Definition):
    study: str
    baseline: str
    control: str
    command_experiment: str
    service_experiment: str
    isolate_probes: list[str]
    verifier: str


_PATH = Path(__file__).with_suffix(".toml")
DEFAULTS = validate(Defaults, read_toml(_PATH), _PATH)
