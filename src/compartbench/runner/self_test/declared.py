"""The checks of checks.toml."""

import re
import shlex
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Literal

from compartbench.batch import Batch
from compartbench.building.builder import Builder
from compartbench.building.programs import build_programs, program_path
from compartbench.confine.launch import ConfinedStep, compose, confine
from compartbench.confine.wall import Wall
from compartbench.definitions import Definition, read_toml, validate
from compartbench.errors import InputError
from compartbench.experiments.model import Workload, read_workload, with_programs
from compartbench.measure.instruments.pmcstat import DEFAULT_EVENTS, add_up
from compartbench.probing.attempts import prepare_attempts
from compartbench.probing.trials import run_attempts
from compartbench.results.kdump import calls_in
from compartbench.runner.self_test.accounting import SubjectFailed
from compartbench.runner.self_test.model import Answer, holds_if
from compartbench.study.defaults import DEFAULTS
from compartbench.study.model import Study
from compartbench.study.plan import make_plan
from compartbench.targets.trial import Step, TrialResult

FOLDER = Path(__file__).parent


class Check(Definition):
    assumes: str
    matches: str
    under: str = DEFAULTS.baseline
    needs: str = ""
    script: str = ""
    reader: Literal["kdump", "pmcstat"] | None = None
    probe: str = ""
    params: dict[str, str] = {}


class Checks(Definition):
    ladder: list[str]
    prelude: str
    checks: dict[str, Check]


@cache
def declared() -> Checks:
    return validate(Checks, read_toml(FOLDER / "checks.toml"), FOLDER / "checks.toml")


@cache
def _subject() -> Workload:
    path = FOLDER / "subject" / "subject.toml"
    return with_programs(validate(Workload, read_workload(path), path), path)


def subject_for(builder: Builder, wall: Wall) -> str:
    """Builds it, and gives its path on the target."""
    (problem,) = build_programs(builder, [(wall.installed, _subject(), ["main"])])
    if problem:
        raise SubjectFailed(f"its program {problem}")
    return program_path(wall.installed, _subject(), "main")


def _read_kdump(text: str) -> str:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        calls = list(calls_in(Path(file.name)))
    return "; ".join(
        f"{calls.count(call)} calls of {call[2]} in {call[1]} from {call[0]}" for call in {*calls}
    )


def _read_pmcstat(text: str) -> str:
    counts = add_up(text, DEFAULT_EVENTS.split(","))
    return ", ".join(f"{count:.0f} {event}" for event, count in counts.items())


_READERS: dict[str | None, Callable[[str], str]] = {
    "kdump": _read_kdump,
    "pmcstat": _read_pmcstat,
    None: str.strip,
}


def _run_script(builder: Builder, wall: Wall, script: str) -> TrialResult:
    slot = builder.target.slot
    own = confine(wall, Step([]), slot).step.environment
    variables = {
        "SUBJECT": subject_for(builder, wall),
        "PREFIX": wall.installed.placeholders.get("prefix", ""),
        "INSIDE": shlex.join(["env", *(f"{name}={text}" for name, text in own.items())]),
    }
    text = f"""inside() {{ eval "$INSIDE" '"$@"'; }}\n{declared().prelude}\n{script}"""
    step = Step(["/bin/sh", "-c", text], slot.scratch, variables)
    trial = compose([ConfinedStep(step)], slot, f"a check under {wall.name}", timeout=60)
    return builder.target.workspace.run([trial])[0]


def _by_script(builder: Builder, wall: Wall, check: Check) -> Answer:
    result = _run_script(builder, wall, check.script)
    if step := result.failed_step:
        return Answer("fails", step.complaint)
    try:
        seen = _READERS[check.reader](result.stdout)
    except (ValueError, InputError) as error:
        return Answer("fails", str(error))
    # What a reader made nothing of is what we need to see.
    seen = seen or result.stdout.strip() or "It printed nothing"
    return holds_if(re.search(check.matches, seen), seen.replace("@cb saw 0 ", ""))


def _by_probe(builder: Builder, wall: Wall, check: Check, allow_crash_risk: bool) -> Answer:
    study = Study().changed(
        mechanisms=[wall.name],
        probes=[{"name": check.probe, "params": check.params}],
        allow_crash_risk=allow_crash_risk,
    )
    attempts = prepare_attempts(builder, make_plan(study), Batch([wall]))
    (result,) = run_attempts(builder.target, study, attempts.ready, done=())
    if result.outcome == "not_applicable":
        return Answer("not tried", result.evidence.removeprefix("not tried "))
    seen = f"{result.outcome}: {result.evidence}"
    return holds_if(re.search(check.matches, seen), seen)


def answer(builder: Builder, wall: Wall, check: Check, allow_crash_risk: bool) -> Answer:
    if check.needs and (step := _run_script(builder, wall, check.needs).failed_step):
        return Answer("not tried", step.stderr.strip() or step.ending)
    if check.probe:
        return _by_probe(builder, wall, check, allow_crash_risk)
    return _by_script(builder, wall, check)
