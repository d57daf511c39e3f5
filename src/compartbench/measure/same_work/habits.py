"""What the baseline's own runs say about how a command can be measured."""

import re
from collections.abc import Iterator, Sequence

from compartbench.measure.same_work.files import is_incidental, lies_in, written
from compartbench.measure.same_work.observation import Observation
from compartbench.measure.same_work.remedies import listed
from compartbench.observing.model import Act, Usage
from compartbench.results.model import Caution
from compartbench.units import show_seconds

# How much longer the first run must take, as a factor and in seconds, to be taken for other work.
_WITH_EVIDENCE, _BY_TIME_ALONE = (2, 0.02), (10, 0.5)
_UP_TO_DATE = re.compile(
    r"(?m)^(g?make(\[\d+\])?: (.* is up to date|Nothing to be done for .*)|ninja: no work to do)\.$"
)
_PREPARE = "To time that work, undo it before each run: --prepare COMMAND."
_LOCAL_PEER = re.compile(r"^([/@]|(127\.[\d.]+|\[::1\]):(?!(0|53|65535)$))")
# The C library asks these for names of users and hosts.
_NAME_SERVICES = re.compile(r"/run/(nscd|systemd)/|/sss/")


def in_all(runs: Sequence[Observation], *acts: Act) -> list[str]:
    """A name that is made up in each run is thus left out."""
    others = [set(run.usage.subjects(*acts)) for run in runs[1:]]
    return [each for each in runs[0].usage.subjects(*acts) if all(each in o for o in others)]


def _only_in_first(first: Usage, later: Usage, scratch: str) -> str:
    ran = set(later.subjects(Act.RUN))
    programs = [p for p in first.subjects(Act.RUN) if p not in ran and not lies_in(p, [scratch])]
    if programs:
        return f"ran {listed(path.rpartition('/')[2] for path in programs)}"
    # Temporary files have other names each time, but lie in the same folders.
    folders = {path.rpartition("/")[0] for path in written(later)}
    paths = [path for path in written(first) if path.rpartition("/")[0] not in folders]
    return f"wrote {listed(paths)}" if paths else ""


def first_run_differs(first: Observation, later: Observation, scratch: str) -> str:
    """How the first run did work that the later ones skip."""
    traced = first.usage.began and later.usage.began
    evidence = _only_in_first(first.usage, later.usage, scratch) if traced else ""
    factor, gap = _WITH_EVIDENCE if traced else _BY_TIME_ALONE
    longer = first.seconds > max(factor * later.seconds, later.seconds + gap)
    if evidence.startswith("ran") or (evidence and longer):
        return f"Only the first, untimed run {evidence}"
    if longer and not traced:
        times = show_seconds(first.seconds), show_seconds(later.seconds)
        return "The first, untimed run took {}, and a later one {}".format(*times)
    return ""


def skipped_work(first_run: str, last: Observation) -> Iterator[Caution]:
    said = (_UP_TO_DATE.search(output.text) for output in last.outputs.values())
    if first_run:
        message = f"{first_run}. The samples skip that work, as after a build or with a cache."
        yield Caution(code="skipped-work", message=f"{message} {_PREPARE}")
    elif found := next(filter(None, said), None):
        message = f"The samples have no work to do: '{found[0][:80]}'"
        yield Caution(code="skipped-work", message=f"{message} {_PREPARE}")


def peers(usage: Usage) -> list[str]:
    """The addresses that it connects to and does not itself listen on."""
    own = usage.subjects(Act.BIND)
    if any(address.endswith(":0") for address in own):
        # The kernel chose its port, which may be any of the local ones.
        own += [each for each in usage.subjects(Act.CONNECT) if _LOCAL_PEER.match(each)]
    ports = {address.rpartition(":")[2] for address in own}
    return [
        address
        for address in usage.subjects(Act.CONNECT)
        if address.rpartition(":")[2] not in ports
        if not is_incidental(address) and not _NAME_SERVICES.search(address)
    ]


def uncounted_cpu(usage: Usage) -> Iterator[Caution]:
    if usage.disowns_children:
        message = (
            "The command ignores SIGCHLD, so nobody waits for its children and the kernel drops "
            "their CPU time. The figure cpu would miss it, and is left out."
        )
        yield Caution(code="uncounted-cpu", message=message)
    if local := [address for address in peers(usage) if _LOCAL_PEER.match(address)]:
        message = (
            f"The command hands work to another process, at {listed(local)}. That process is "
            "not confined, and its CPU time and memory are not counted."
        )
        yield Caution(code="uncounted-cpu", message=message)


def detached(runs: Sequence[Observation]) -> Iterator[Caution]:
    if all(run.usage.leaves_children for run in runs):
        message = (
            "The command ends while a child of it is still at work. The figure wall leaves out "
            "the rest of that work, so it is a lower bound. Make the command wait for its children."
        )
        yield Caution(code="detached", message=message)


def why_apart(runs: Sequence[Observation], scratch: str) -> str | None:
    """Why two copies that are alive together would fight, or could not be compared."""
    usage = runs[-1].usage
    always = set.intersection(*(set(written(run.usage)) for run in runs))
    if paths := [p for p in written(usage) if p in always and not lies_in(p, [scratch])]:
        return f"two copies would both write {paths[0]}"
    for address in in_all(runs, Act.BIND):
        if not address.endswith(":0") and not lies_in(address, [scratch]):
            return f"two copies would both listen on {address}"
    if "flock" in usage.calls:
        return "it takes a lock, for which a second copy would wait"
    if usage.disowns_children:
        return "the CPU time of its children cannot be counted"
    if not usage.complete:
        return "it makes too many system calls to see whether two copies would fight"
    return None
