"""What `learn` prints."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from compartbench.access.model import PATH_KEYS
from compartbench.learning.learn import Learned
from compartbench.measure.same_work.remedies import listed
from compartbench.report.document import Block, Paragraph, Table


def _rows(learned: Learned) -> Iterator[list[str]]:
    file = learned.file
    for key in PATH_KEYS:
        if paths := getattr(file, key):
            yield [key, listed(paths)]
    ports = f"TCP ports {listed(map(str, file.ports), 6)}" if file.ports else "open"
    yield ["network", ports if file.network else "shut"]
    yield ["environment", "all" if file.environment is None else listed(file.environment, 6)]
    yield ["calls", f"{len(file.calls)} system calls" if file.calls else "any"]


def _growth(learned: Learned) -> str:
    added = []
    for key, now in learned.file:
        was = getattr(learned.before, key)
        if key != "command" and isinstance(now, list):
            new = [str(each) for each in now if each not in (was or ())]
            if new:
                added.append(f"{key} {listed(new)}")
        elif now is True and not was:
            added.append(key)
    return f"Added: {'; '.join(added)}." if added else "Nothing had to be added."


def blocks(learned: Learned, out: Path) -> Iterator[Block]:
    yield Table(f"Profile: {out}", ("Access", "Granted"), list(_rows(learned)))
    if learned.before:
        yield Paragraph(_growth(learned))
    if learned.verified_under:
        yield Paragraph(f"Verified: the same work under {learned.verified_under}.")
    yield from (Paragraph(f"warning: {each}") for each in learned.warnings)
    yield Paragraph(
        "A path that no run took is not in the profile. To add one, learn again into "
        f"{shlex.quote(str(out))} with input that takes it."
    )
