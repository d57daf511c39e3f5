"""Which mechanisms a machine can run, for `doctor` and `list`. What works comes first."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence

from compartbench.mechanisms.availability import Availability
from compartbench.report.document import Block, Code, Paragraph, Table

_INSTALL_LINE = re.compile(r"(?P<installer>\S+ install)(?P<packages>( [\w.+-]+)+)")
_MOST_NAMED = 3


def _with_proof(entry: Availability) -> str:
    doubt = "No proof, since this is not enough:" if entry.unverified and entry.evidence else ""
    lines = (entry.mechanism.description, entry.version, doubt, *entry.evidence)
    return "\n".join(filter(None, lines))


def _working(entries: Sequence[Availability], title: str, verbose: bool) -> Table:
    rows = [
        [entry.title, _with_proof(entry) if verbose else entry.mechanism.description]
        for entry in entries
    ]
    has_proofs = verbose and any(entry.evidence for entry in entries)
    return Table("", [title, "What it is, and its proof" if has_proofs else "What it is"], rows)


def _install_lines(entries: Sequence[Availability]) -> Iterator[Block]:
    names: dict[str, list[str]] = defaultdict(list)
    packages: dict[str, list[str]] = defaultdict(list)
    for entry in entries:
        if line := _install_line(entry):
            names[line["installer"]].append(entry.title)
            packages[line["installer"]] += line["packages"].split()
    for installer in names:
        command = " ".join([installer, *dict.fromkeys(packages[installer])])
        lines = textwrap.wrap(
            command, 78, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False
        )
        yield Paragraph(f"To add {', '.join(names[installer])}, run as root:")
        yield Code(" \\\n".join(lines) + "\n")


def _install_line(entry: Availability) -> re.Match[str] | None:
    """The package manager's command that would make it work, if there is one."""
    advice = entry.mechanism.install
    is_advised = advice and entry.problem and entry.problem.endswith(advice)
    return _INSTALL_LINE.fullmatch(advice) if advice and is_advised else None


def _by_problem(entries: Sequence[Availability]) -> Table:
    names = defaultdict(list)
    for entry in entries:
        names[entry.problem or ""].append(entry.title)
    rows = [[", ".join(titles), problem] for problem, titles in names.items()]
    return Table("", ["Cannot run here", "Why"], rows)


def _folded(entries: Sequence[Availability]) -> Paragraph:
    names = defaultdict(list)
    for entry in entries:
        names[entry.other_system].append(entry.title)
    groups = [
        f"{system} ({', '.join(titles) if len(entries) <= _MOST_NAMED else len(titles)})"
        for system, titles in names.items()
    ]
    return Paragraph(f"Need another system: {', '.join(groups)}.")


def blocks(entries: Sequence[Availability], title: str, verbose: bool) -> Iterator[Block]:
    """`title` heads those that work."""
    working = [entry for entry in entries if not entry.problem]
    missing = [entry for entry in entries if entry.problem]
    if working:
        yield _working(working, title, verbose)
    yield from _install_lines(missing)
    elsewhere = [entry for entry in missing if entry.other_system and not verbose]
    explained = [
        entry for entry in missing if verbose or not (entry.other_system or _install_line(entry))
    ]
    if explained:
        yield _by_problem(explained)
    if elsewhere:
        yield _folded(elsewhere)
