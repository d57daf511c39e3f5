"""Joins imported files into one unpaired run."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from compartbench.errors import InputError
from compartbench.results.folder import SAMPLES, RunWriter
from compartbench.results.importers import files, hyperfine
from compartbench.results.importers.model import MAX_MECHANISMS, UNNAMED, Imported, Sample
from compartbench.results.kdump import import_kdump, looks_like_kdump
from compartbench.results.model import (
    Caution,
    ExperimentInfo,
    Manifest,
    MechanismInfo,
    PlannedCell,
    Round,
    params_key,
)
from compartbench.tables import read_text
from compartbench.version import __version__

MAX_EXPERIMENTS = 200
MAX_CELLS = 20_000


def _names(source: files.Source, imported: Imported, several_labels: bool) -> dict[str, str]:
    """What each mechanism of a file is called in the run."""
    own = [mechanism.name for mechanism in imported.mechanisms]
    if own == [UNNAMED] and not source.label:
        raise InputError(f"{source.path} needs a label, as in native={source.path}")
    if len(own) == 1:
        return {own[0]: source.label or own[0]}
    prefix = f"{source.label}/" if source.label and several_labels else ""
    return {name: prefix + name for name in own}


class _Assembly:
    def __init__(self) -> None:
        self.mechanisms: dict[str, MechanismInfo] = {}
        self.experiments: dict[str, ExperimentInfo] = {}
        self.kinds: dict[str, str] = {}
        self.cells: dict[tuple[str, str, str], list[Sample]] = defaultdict(list)
        self.origins: dict[tuple[str, str, str], str] = {}
        self.warnings: list[Caution] = []

    def _add_experiments(self, path: Path, imported: Imported) -> None:
        for name, experiment in imported.experiments.items():
            known = self.experiments.setdefault(name, experiment)
            kind = self.kinds.setdefault(name, imported.kind)
            # The study's cpu times a whole loop and ours one step, under the same names.
            if kind != imported.kind and name != hyperfine.EXPERIMENT:
                raise InputError(
                    f"{path}: its experiment '{name}' ({imported.kind}) is not the same work as "
                    f"an earlier file's ({kind}). Import them apart, and report on both folders"
                )
            for metric, info in experiment.metrics.items():
                if known.metrics.setdefault(metric, info).unit != info.unit:
                    raise InputError(
                        f"{path}: {name} {metric} is in '{info.unit}', but an earlier file has "
                        f"it in '{known.metrics[metric].unit}'"
                    )

    def add(self, source: files.Source, imported: Imported, names: dict[str, str]) -> None:
        if not any(r.status == "ok" and (r.values or r.series) for r in imported.records):
            cause = next(
                (f" ({record.detail})" for record in imported.records if record.detail), ""
            )
            raise InputError(f"{source.path}: every trial in it failed or has no value{cause}")
        self._add_experiments(source.path, imported)
        for own in imported.mechanisms:
            name = names[own.name]
            changes = {"name": name, "parent": names.get(own.parent) if own.parent else None}
            mechanism = self.mechanisms.setdefault(name, own.model_copy(update=changes))
            mechanism.labels = list(dict.fromkeys([*mechanism.labels, *own.labels]))
            unit = f", read in {source.unit}" if source.unit and not imported.fixed_unit else ""
            mechanism.notes = [*mechanism.notes, f"Imported from {source.path.name}{unit}."]
        for record in imported.records:
            record.mechanism = names[record.mechanism]
            cell = (record.experiment, params_key(record.params), record.mechanism)
            self.cells[cell].append(record)
            if record.origin and self.origins.setdefault(cell, record.origin) != record.origin:
                raise InputError(
                    f"{source.path}: {record.origin[:200]} would be pooled with "
                    f"{self.origins[cell][:200]} of an earlier file, as '{record.mechanism}'. "
                    "Give each file a label of its own, or import them apart"
                )
        self.warnings += imported.warnings
        cells = sum(len(self.experiments[experiment].metrics) for experiment, _, _ in self.cells)
        for count, limit, what in (
            (len(self.mechanisms), MAX_MECHANISMS, "mechanisms"),
            (len(self.experiments), MAX_EXPERIMENTS, "experiments"),
            (cells, MAX_CELLS, "cells (parameters by metric by mechanism)"),
        ):
            if count > limit:
                raise InputError(f"{source.path}: more than the limit of {limit:,} {what}")

    def manifest(self, sources: list[dict[str, str | None]]) -> Manifest:
        mechanisms = list(self.mechanisms.values())
        # A control stands for the baseline of its own run, which may not be the baseline here.
        for control in [each for each in mechanisms if each.is_control]:
            baseline = next(each for each in mechanisms if each.part == control.part)
            own_run = control.name.rpartition("/")[0] == baseline.name.rpartition("/")[0]
            control.is_control = own_run and control is not baseline
        return Manifest(
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            provenance="imported",
            paired=False,
            study={"files": sources},
            versions={"compartbench": __version__},
            mechanisms=mechanisms,
            experiments=self.experiments,
            cells=[
                PlannedCell(experiment=experiment, params=records[0].params, mechanism=mechanism)
                for (experiment, _, mechanism), records in self.cells.items()
            ],
            warnings=self.warnings,
        )

    def rounds(self) -> list[list[Sample]]:
        """Each cell's first trial, then its second, and so on. That pairs nothing."""
        rounds = defaultdict(list)
        for records in self.cells.values():
            for trial, record in enumerate(records):
                rounds[trial].append(record)
        return list(rounds.values())


def _refuse_unused(kinds: set[str], choices: hyperfine.Choices) -> None:
    if hyperfine.KIND not in kinds and (choices.compare or choices.expect_exit):
        flag = "--compare" if choices.compare else "--expect-exit"
        raise InputError(f"{flag} is for hyperfine's JSON, and this import has none")


def import_files(
    out: Path,
    sources: Sequence[files.Source],
    compare: str | None = None,
    expect_exit: Sequence[int] = (),
) -> None:
    """Every file is read before anything is written."""
    several_labels = len({source.label for source in sources}) > 1
    choices = hyperfine.Choices(compare, expect_exit, several_labels)
    traces = [source.path for source in sources if looks_like_kdump(source.path)]
    if traces:
        if len(traces) < len(sources):
            raise InputError(f"{traces[0]} is a trace: import it apart, and report on both folders")
        _refuse_unused(set(), choices)
        import_kdump(out, traces)
        return
    assembly = _Assembly()
    described: dict[tuple[str, str], dict[str, str | None]] = {}
    unit_applies = False
    for source in sources:
        text = read_text(source.path)
        digest = hashlib.sha256(text.encode()).hexdigest()
        if earlier := described.get((source.label, digest)):
            raise InputError(
                f"{source.path} is the same as {earlier['file']}, under the same label: "
                "its samples would count twice"
            )
        imported = files.read(source, text, choices)
        assembly.add(source, imported, _names(source, imported, several_labels))
        unit = None if imported.fixed_unit else source.unit
        unit_applies |= bool(unit)
        described[source.label, digest] = {
            "label": source.label,
            "file": source.path.name,
            "kind": imported.kind,
            "unit": unit,
            "sha256": digest,
        }
    if any(source.unit for source in sources) and not unit_applies:
        raise InputError("--unit is for the Morello study's files; the others fix their own units")
    _refuse_unused({str(each["kind"]) for each in described.values()}, choices)
    with RunWriter(out) as writer:
        for number, records in enumerate(assembly.rounds(), 1):
            writer.append(SAMPLES, Round(round=number, records=[each.record() for each in records]))
        # Last, so that an import that was cut short is not taken for a run.
        writer.write_manifest(assembly.manifest(list(described.values())))
