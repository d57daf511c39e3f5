"""Fixtures that the tests of several packages use."""

import os
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from compiler_cache import compiler_cache

from compartbench.results.folder import PROBES, SAMPLES, RunWriter
from compartbench.results.model import Manifest, ProbeResult, Record, Round

# A file runs on one worker. These start first, so that no worker is left with one at the end.
LONGEST = {"test_guest.py", "test_guests.py", "test_docs.py", "test_servers.py", "test_outcomes.py"}


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in LONGEST)


def let_children_hear_signals():
    """A background job or nohup ignores these, and so would each command that a test interrupts."""
    for ending in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_IGN:
            signal.signal(ending, lambda *_: None)


def pytest_configure(config):
    let_children_hear_signals()
    # Hundreds of commands would each compile the package's Python anew.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    # Workers inherit the environment, and so share one cache.
    if not hasattr(config, "workerinput"):
        session = ExitStack()
        config.add_cleanup(session.close)
        session.enter_context(compiler_cache())


@pytest.fixture
def make_run(tmp_path):
    """Stores a run whose true ratios are known. The first mechanism is the baseline."""

    def make(name, ratios, *, rounds=30, noise=0.01, scale=1000, probes=None, seed=0, **options):
        experiment, metric = options.pop("experiment", "startup"), options.pop("metric", "launch")
        info = options.pop("info", {"unit": "ns"})
        sizes, random = options.pop("sizes", [4096]), np.random.default_rng(seed)
        others = options.pop("other_tasks", None)
        manifest = {
            "created": "2025-01-01T00:00:00+00:00",
            "host": {"name": "one"},
            "mechanisms": [
                {"name": each, "verified": True, "is_control": each == "control"} for each in ratios
            ],
            "experiments": {experiment: {"metrics": {metric: info}}} if rounds else {},
            "probes": {"overflow": {"cwe": [787]}},
        }
        with RunWriter(tmp_path / name) as writer:
            writer.write_manifest(Manifest.model_validate(manifest | options))
            for number in range(1, rounds + 1):
                records = [
                    Record(
                        experiment=experiment,
                        params={"size": size},
                        mechanism=mechanism,
                        values={metric: scale * ratio * random.lognormal(0, noise)},
                    )
                    for size in sizes
                    for mechanism, ratio in ratios.items()
                ]
                writer.append(SAMPLES, Round(round=number, records=records[::-1], runnable=others))
            for mechanism, outcome in (probes or {}).items():
                result = {"mechanism": mechanism, "outcome": outcome, "evidence": "planted"}
                writer.append(PROBES, ProbeResult(probe="overflow", params={}, **result))
        return tmp_path / name

    return make


@pytest.fixture
def open_folder():
    """Unlike tmp_path, within reach of the user that root runs servers as."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o755)
        yield Path(name)
