"""The kernel's surface: which system calls each mechanism refuses, by family."""

from collections.abc import Iterator, Mapping, Sequence

from compartbench.analysis.model import Analysis
from compartbench.report import phrases
from compartbench.report.document import Block, Bullets, Heading, Paragraph, Table, Toned
from compartbench.results.surface import Surface, surfaces_in

ORDER = 22
_METHOD = (
    "Each system call was made in a child of its own, with arguments that can do nothing, and its "
    "answer compared with the one that it gets with no mechanism. A call that reaches the kernel "
    "may still be denied for real arguments, as Landlock and namespaces do. A filter that looks "
    "at arguments may let through a call that is shown as refused."
)


def _share_refused(calls: Mapping[str, str]) -> Toned:
    outcomes = set(calls.values())
    if "refused" not in outcomes:
        return Toned("none", "muted")
    return Toned("some", "mixed") if "reachable" in outcomes else Toned("all", "good")


def _overview(analysis: Analysis, surfaces: Sequence[Surface]) -> Table:
    rows: list[list[str | Toned]] = [
        [family, *(_share_refused(each.families.get(family, {})) for each in surfaces)]
        for family in surfaces[0].families
    ]
    names = [analysis.titled(each.mechanism) for each in surfaces]
    return Table("Calls refused, by family", ["Family", *names], rows)


def _calls(surface: Surface) -> Table:
    def refused(name: str) -> str:
        cause = "by a filter, " if name in surface.filtered else ""
        return f"{name} ({cause}{surface.refusals.get(name, 'refused')})"

    rows = [
        [
            family,
            ", ".join(refused(name) for name in calls if calls[name] == "refused") or "-",
            ", ".join(name for name in calls if calls[name] == "reachable") or "-",
        ]
        for family, calls in surface.families.items()
    ]
    answered = "Answered in the kernel's place" if surface.other_kernel else "Reach the kernel"
    caption = f"System calls under {surface.mechanism}"
    return Table(caption, ["Family", "Refused", answered], rows, folded=True)


def _remarks(surfaces: Sequence[Surface]) -> Iterator[str]:
    groups: dict[str, list[str]] = {}
    for each in surfaces:
        if each.other_kernel:
            yield (
                f"{each.mechanism} answers calls in the kernel's place, as a kernel of its own "
                f"({each.other_kernel}). What it asks of the machine's kernel is not shown."
            )
        if each.problem or not each.calls("refused"):
            remark = f"Not tried under {{}}: {each.problem}." if each.problem else ""
            groups.setdefault(remark or "No call is refused under {}.", []).append(each.mechanism)
    for remark, names in groups.items():
        yield remark.replace("{}", phrases.listing(names, "or"), 1)


def blocks(analysis: Analysis) -> Iterator[Block]:
    surfaces = [s for s in surfaces_in(analysis.run.folder) if s.mechanism in analysis.mechanisms]
    tried = [each for each in surfaces if not each.problem]
    if not tried:
        return
    yield Heading("The kernel's surface")
    yield Paragraph(_METHOD)
    if narrowed := [each for each in tried if each.calls("refused")]:
        yield _overview(analysis, narrowed)
    remarks = list(_remarks(surfaces))
    if untried := tried[0].calls("untried"):
        remarks.append(f"Not made, as they act whatever their arguments: {', '.join(untried)}.")
    yield Bullets(remarks)
    yield from map(_calls, narrowed)
