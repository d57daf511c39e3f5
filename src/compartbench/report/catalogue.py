"""What `list` prints."""

from collections.abc import Callable, Iterator

from compartbench.experiments.kinds import load_experiment
from compartbench.experiments.model import EXPERIMENTS, Workload
from compartbench.measure import instruments
from compartbench.mechanisms.availability import at_a_glance
from compartbench.mechanisms.model import MECHANISMS, load_mechanism
from compartbench.plugins import module_in, names_in
from compartbench.probes.model import PROBES, load_probe
from compartbench.report import availability
from compartbench.report.document import Block, Paragraph, Table
from compartbench.study.model import STUDIES, load_study


def _mechanisms(verbose: bool) -> Iterator[Block]:
    entries = [at_a_glance(load_mechanism(name)) for name in MECHANISMS.built_in()]
    elsewhere = [entry for entry in entries if entry.other_system and verbose]
    shown = [entry for entry in entries if entry not in elsewhere]
    yield from availability.blocks(shown, "Mechanisms", verbose)
    if elsewhere:
        rows = [[e.title, e.other_system or "", e.mechanism.description] for e in elsewhere]
        yield Table("", ["Mechanism", "Needs", "What it is"], rows)
    yield Paragraph("`compartbench doctor` tries each mechanism for real.\n")


def _described(workload: Workload) -> str:
    params = [f"{name}={','.join(map(str, p.default))}" for name, p in workload.params.items()]
    return "\n".join(filter(None, (workload.description, " ".join(params))))


def _instruments() -> dict[str, str]:
    package = instruments.__name__
    return {name: module_in(package, name, "").__doc__ or "" for name in names_in(package)}


_DESCRIPTIONS: dict[str, Callable[[], dict[str, str]]] = {
    "experiments": lambda: {n: _described(load_experiment(n)) for n in EXPERIMENTS.built_in()},
    "probes": lambda: {n: _described(load_probe(n)) for n in PROBES.built_in()},
    "studies": lambda: {n: load_study(n).description for n in STUDIES.built_in()},
    "instruments": _instruments,
}
KINDS = ("mechanisms", *_DESCRIPTIONS)


def catalogue(kind: str, verbose: bool) -> Iterator[Block]:
    if kind in _DESCRIPTIONS:
        yield Table("", [kind.capitalize(), ""], list(_DESCRIPTIONS[kind]().items()))
    else:
        yield from _mechanisms(verbose)
