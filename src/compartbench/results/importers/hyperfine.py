"""Makes a mechanism of each command that hyperfine timed, or of each value of a parameter."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from compartbench.errors import InputError, unknown
from compartbench.results.importers.command_names import names_of
from compartbench.results.importers.hyperfine_json import Result, results_in
from compartbench.results.importers.model import MAX_MECHANISMS, Imported, Sample
from compartbench.results.model import (
    Caution,
    ExperimentInfo,
    MechanismInfo,
    MetricInfo,
    Params,
    params_key,
)

KIND = "hyperfine"
# Its times are those of a whole command, like ours of the same name.
EXPERIMENT = "command"
_AMOUNT = re.compile(r"-?[0-9.][0-9._]*(e[0-9]+|[kmgt]i?b?|b|[mun]?s)?", re.IGNORECASE)


@dataclass(frozen=True)
class Choices:
    # The parameter whose values are compared with each other.
    compare: str | None
    expect_exit: Sequence[int]
    # Labels are then what the user compares.
    several_labels: bool


def _as_typed(results: list[Result]) -> list[str]:
    """The command's words, with `{name}` for each parameter that varies in it."""
    words = []
    for word, *others in zip_longest(*(r.command[:4000].split() for r in results), fillvalue=""):
        for parameter, value in list(results[0].parameters.items())[:8]:
            if value and any(other != word for other in others):
                word = word.replace(value, f"{{{parameter[:20]}}}", 1)
        words.append(word)
    return words


def _varying(results: list[Result]) -> dict[str, list[str]]:
    """The values of each parameter that has several."""
    values = defaultdict[str, dict[str, None]](dict)
    for result in results:
        for name, value in result.parameters.items():
            values[name][value] = None
    return {name: list(each) for name, each in values.items() if len(each) > 1}


def _list_of_words(varying: dict[str, list[str]]) -> str | None:
    """Words are alternatives, such as wrappers. Numbers are more often amounts of work."""
    lists = [name for name, values in varying.items() if not all(map(_AMOUNT.fullmatch, values))]
    return lists[0] if len(lists) == 1 and len(varying[lists[0]]) <= MAX_MECHANISMS else None


def _sides(results: list[Result], compared: str | None) -> dict[tuple[int, str], list[Result]]:
    """By the place of their command, and by the value of the compared parameter."""
    # Hyperfine runs all its commands, in order, for each choice of the parameters.
    places: Counter[str] = Counter()
    sides = defaultdict(list)
    for result in results:
        choice, others = params_key(result.parameters), dict(result.parameters)
        value = others.pop(compared, "") if compared else ""
        sides[places[choice], value].append(result.model_copy(update={"parameters": others}))
        places[choice] += 1
    return sides


def _side_words(
    sides: dict[tuple[int, str], list[Result]], compared: str | None
) -> list[list[str]]:
    commands = []
    is_one_command = not any(place for place, _ in sides)
    for (_, value), results in sides.items():
        words, setting = _as_typed(results), f"{compared}={value}".split()
        if compared and is_one_command:
            words = setting if not value.strip() or _AMOUNT.fullmatch(value) else value.split()
        elif compared and not (value and value in results[0].command):
            words += setting
        commands.append(words)
    return commands


def _split_reference(results: list[Result]) -> tuple[Result | None, list[Result]]:
    """The command of `--reference` comes first, and takes none of the parameters."""
    if not results[0].parameters and results[-1].parameters:
        return results[0], results[1:]
    return None, results


def _named_sides(
    results: list[Result], compared: str | None, reference: Result | None
) -> dict[str, list[Result]]:
    sides = _sides(results, compared)
    commands, groups = _side_words(sides, compared), list(sides.values())
    if reference:
        # It is the baseline at every choice of the parameters.
        choices = {params_key(r.parameters): r.parameters for group in groups for r in group}
        copies = [reference.model_copy(update={"parameters": each}) for each in choices.values()]
        commands, groups = [reference.command.split(), *commands], [copies, *groups]
    return dict(zip(names_of(commands), groups, strict=True))


def _records(path: Path, result: Result, mechanism: str, fine: Sequence[int]) -> Iterator[Sample]:
    codes = [fine[0]] * len(result.times) if result.exit_codes is None else result.exit_codes
    if len(codes) != len(result.times):
        raise InputError(
            f"{path}: '{mechanism}' has {len(result.times)} times, but {len(codes)} exit codes"
        )
    params: Params = {
        name: int(value) if re.fullmatch(r"0|[1-9][0-9]{0,14}", value) else value
        for name, value in result.parameters.items()
    }
    origin = f"the command {result.command!r}"
    for seconds, code in zip(result.times, codes, strict=True):
        sample = Sample(EXPERIMENT, params, mechanism, origin=origin)
        if code in fine:
            sample.values["wall"] = seconds * 1e9
        else:
            sample.status = "failed"
            sample.detail = "ended by a signal" if code is None else f"exit status {code}"
            # Hyperfine gives death by a signal as a shell does, from 129 up.
            if code is not None and code <= 128 and len(set(codes)) == 1:
                sample.detail += f"; if that is no failure, import with --expect-exit {code}"
        yield sample


def _zero_times(path: Path, records: list[Sample]) -> list[Caution]:
    count = sum(record.values.get("wall") == 0 for record in records)
    message = (
        f"{path.name}: {count} of {len(records)} times are 0. Hyperfine takes a shell's start "
        "off each time, and this command is too short for that. Time it again with hyperfine -N."
    )
    return [Caution(code="zero-times", message=message)] if count else []


def read(path: Path, text: str, choices: Choices) -> Imported:
    reference, results = _split_reference(results_in(path, text))
    varying, compared = _varying(results), choices.compare
    if compared and compared not in varying:
        raise InputError(f"{path}: --compare: {unknown('varying parameter', compared, varying)}")
    is_alone = not choices.several_labels and len(_sides(results, None)) == 1
    if is_alone and not compared:
        compared = _list_of_words(varying)
    mechanisms, records = [], list[Sample]()
    for name, own in _named_sides(results, compared, reference).items():
        mechanisms.append(MechanismInfo(name=name, launch=own[0].command))
        for result in own:
            records += _records(path, result, name, choices.expect_exit or [0])
    experiment = ExperimentInfo(
        description="A command, timed by hyperfine.",
        metrics={"wall": MetricInfo(unit="ns", description="elapsed time")},
    )
    warnings = _zero_times(path, records)
    if is_alone and varying and not compared and not reference:
        options = " or ".join(f"--compare {name[:40]}" for name in list(varying)[:4])
        message = (
            f"{path.name} holds one command, and the values of its parameters are not compared "
            f"with each other. To compare them, import it with {options}."
        )
        warnings.append(Caution(code="parameters-not-compared", message=message))
    return Imported(KIND, {EXPERIMENT: experiment}, records, mechanisms, warnings)
