"""Works out what `LABEL=FILE` arguments name, and which importer reads each file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from glob import glob
from os.path import expanduser
from pathlib import Path

from compartbench import tables
from compartbench.errors import InputError, unknown
from compartbench.results.importers import hyperfine, morello, raw
from compartbench.results.importers.model import Imported

_EXPECTED = (
    "one of the Morello study's files (with the columns Block Size or Message Size and Write "
    "Time; Operation and CPU Time; or Number of Processes and Memory Used), our raw CSV (with "
    "mechanism, metric and value), or hyperfine's JSON"
)


@dataclass(frozen=True)
class Source:
    label: str
    path: Path
    unit: str | None = None


def _source(argument: str) -> Source:
    """A label may hold `=`, and so may a path: the first split that names a file is taken."""
    splits = [(argument[:at], argument[at + 1 :]) for at, c in enumerate(argument) if c == "="]
    readings = [
        Source(label.strip(), Path(expanduser(file)))  # noqa: PTH111 - pathlib's raises
        for label, file in splits[:20]
        if file
    ]
    readings.append(Source("", Path(argument)))
    try:
        source = next((each for each in readings if each.path.exists()), readings[0])
    except OSError as error:
        raise InputError(f"{argument[:200]}: {error.strerror}") from None
    if len(source.label) > 80 or not source.label.isprintable():
        raise InputError(f"{source.label[:80]!r}: a label has up to 80 printable characters")
    return source


def _with_unit(sources: list[Source], option: str) -> list[Source]:
    scope, _, unit = option.rpartition("=")
    unit = tables.plain(unit)
    if unit not in morello.NANOSECONDS:
        raise InputError(f"--unit: {unknown('unit of time', unit, ['ns', 'us', 'ms', 's'])}")
    meant = [
        source
        for source in sources
        if scope in ("", source.label, source.path.name) or Path(scope) == source.path
    ]
    if not meant:
        raise InputError(f"--unit {option}: '{scope}' is neither a label nor a file of this import")
    return [replace(source, unit=unit) if source in meant else source for source in sources]


def sources_of(arguments: Sequence[str], units: Sequence[str]) -> list[Source]:
    """A file with no label of its own has the one before it."""
    sources: list[Source] = []
    for argument in arguments:
        source = _source(argument)
        if sources and not source.label:
            source = replace(source, label=sources[-1].label)
        # The shell cannot expand a pattern that has a label in front.
        matches = [] if source.path.exists() else sorted(glob(str(source.path)))  # noqa: PTH207
        sources += [replace(source, path=Path(match)) for match in matches] or [source]
    # A unit for one label or file wins over a unit for all.
    for option in sorted(units, key=lambda option: "=" in option):
        sources = _with_unit(sources, option)
    return sources


def read(source: Source, text: str, choices: hyperfine.Choices) -> Imported:
    if text.lstrip().startswith("{"):
        return hyperfine.read(source.path, text, choices)
    columns = tables.read_header(
        source.path, text, lambda row: raw.is_header(row) or morello.is_header(row), _EXPECTED
    )
    if raw.is_header(columns):
        return raw.read(source.path, text)
    return morello.read(source.path, text, source.unit)
