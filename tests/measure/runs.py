"""Runs one round, and gives back all that it recorded."""

from dataclasses import dataclass
from pathlib import Path

from support import ROOT
from targets.runs import run

from compartbench.results.model import Manifest, Record
from compartbench.results.run import open_run

EXPERIMENTS = ROOT / "src/compartbench/experiments"


@dataclass
class Outcome:
    manifest: Manifest
    records: list[Record]

    def of(self, mechanism, experiment=None, **params):
        (record,) = (
            record
            for record in self.records
            if record.mechanism == mechanism
            and experiment in (None, record.experiment)
            and params.items() <= record.params.items()
        )
        return record

    @property
    def skipped(self):
        return {each.what: each.reason for each in self.manifest.skipped}


def one_round(folder, *arguments, status=0, env=None, **params):
    out = folder / "run"
    options = [word for key, value in params.items() for word in ("--param", f"{key}={value}")]
    options += ["--schedule", "apart"]
    run(*arguments, *options, "--quick", "--rounds", 1, "--out", out, status=status, env=env)
    stored = open_run(out)
    records = [record for each in stored.rounds() for record in each.records]
    return Outcome(stored.manifest, [*stored.manifest.failures, *records])


def variant(folder, base, text, name="changed"):
    """A user's experiment that changes a built-in one."""
    path = folder / name / "experiment.toml"
    path.parent.mkdir(exist_ok=True)
    path.write_text(f'extends = "{EXPERIMENTS / base}/experiment.toml"\n{text}')
    return path


def segments():
    """The id and creator of each System V segment."""
    rows = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()[1:]]
    return {int(row[1]): int(row[4]) for row in rows}
