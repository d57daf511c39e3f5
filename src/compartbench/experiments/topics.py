"""Which figures show a topic, such as the cost of a crossing. A workload's file declares that."""

from collections.abc import Mapping
from functools import cache

from compartbench.experiments.kinds import load_experiment
from compartbench.experiments.model import EXPERIMENTS, Experiment, holds
from compartbench.experiments.params import Params
from compartbench.results.model import Manifest, TopicInfo


@cache
def built_in_experiments() -> dict[str, Experiment]:
    return {name: load_experiment(name) for name in EXPERIMENTS.built_in()}


def topics_of(manifest: Manifest, experiment: str) -> Mapping[str, TopicInfo]:
    """Imports and early runs store none, and take those of the built-in with the same name."""
    stored = manifest.experiments.get(experiment)
    if stored and stored.shows is not None:
        return stored.shows
    built_in = built_in_experiments().get(experiment)
    return built_in.topics if built_in else {}


def shows(manifest: Manifest, topic: str, experiment: str, params: Params, metric: str) -> bool:
    found = topics_of(manifest, experiment).get(topic)
    return found is not None and found.metric in (None, metric) and holds(found.when, params)
