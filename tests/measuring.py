"""Runs studies in the test's own process, and makes run folders from given numbers."""

import os

from compiler_cache import caching_folders
from support import need, need_root

from compartbench.analysis.summary import analyse
from compartbench.cli._parsing import parse_options
from compartbench.results.folder import SAMPLES, RunWriter
from compartbench.results.model import (
    ExperimentInfo,
    Manifest,
    MechanismInfo,
    MetricInfo,
    Record,
    Round,
)
from compartbench.results.run import open_run
from compartbench.runner.stages import run_study
from compartbench.targets.base import LocalTarget

SANDBOX_TOOLS = ("bwrap", "runc", "runsc", "clang", "wasm-ld", f"qemu-{os.uname().machine}")


def _options(given):
    lists = ("mechanisms", "experiments", "probes", "params", "wrap", "check", "binary", "build")
    flags = {k: [v] if k in lists and isinstance(v, str) else v for k, v in given.items()}
    return parse_options(**flags)


def measure(folder, **options):
    study = _options({"rounds": 1, "quick": True, "schedule": "apart", **options}).to_study()
    return analyse(run_study(study, folder / "run"))


def probe(folder, **options):
    """The results, by probe, mechanism and the values of the parameters."""
    results = run_study(_options(options).to_probing_study(), folder / "run").probes()
    return {(each.probe, each.mechanism, *each.params.values()): each for each in results}


def act_as(user, monkeypatch):
    """Everything on the target then runs as root, or as an ordinary user."""
    if user == "root":
        need_root()
    elif os.geteuid() == 0:
        need("setpriv")
        drop = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "env", "-C", "/"]
        path = ":".join([*caching_folders(), "/usr/local/bin:/usr/bin:/bin"])
        drop += ["HOME=/", "TMPDIR=/tmp", f"PATH={path}"]
        monkeypatch.setattr(LocalTarget, "command", lambda _, s: [*drop, "/bin/sh", "-c", s])


def stored(folder, series, parents=None, metric=None, rounds=None, **manifest):
    """A run of the experiment `work`, with one list of times for each mechanism."""
    mechanisms = [
        MechanismInfo(
            name=name, parent=(parents or {}).get(name), is_control=name == "control", verified=True
        )
        for name in series
    ]
    experiments = {"work": ExperimentInfo(metrics={"time": metric or MetricInfo(unit="ns")})}
    with RunWriter(folder / "run") as writer:
        writer.write_manifest(
            Manifest(
                created="2026-01-01", mechanisms=mechanisms, experiments=experiments, **manifest
            )
        )
        for index in range(max(map(len, series.values()))):
            records = [
                Record(experiment="work", params={}, mechanism=name, values={"time": values[index]})
                for name, values in series.items()
                if values[index] is not None
            ]
            writer.append(SAMPLES, Round(round=index + 1, records=records, **(rounds or {})))
    return open_run(folder / "run")


def codes(analysis):
    return {warning.code for warning in analysis.warnings}
