"""What each mechanism stops: the matrix, its evidence, the trust model, and cost beside it."""

from collections.abc import Iterator, Sequence
from functools import partial

from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from compartbench.analysis.model import Analysis
from compartbench.probes.model import shows
from compartbench.report import phrases
from compartbench.report.canvas import COLOURS, GREY, looks, new_canvas
from compartbench.report.document import Block, Bullets, Figure, Heading, Paragraph, Table, Toned
from compartbench.report.plots import plain_ticks
from compartbench.results.model import ProbeInfo, ProbeResult

ORDER = 20
_SHOWN = {
    "contained": Toned("contained", "good"),
    "exposed": Toned("exposed", "bad"),
    "not_applicable": Toned("n/a", "muted"),
    "error": Toned("error", "unsure"),
}
_READERS = {"root": "root", "same-user": "the same user", "other-user": "another user"}


def _info(analysis: Analysis, result: ProbeResult) -> ProbeInfo:
    return analysis.manifest.probes.get(result.probe, ProbeInfo())


def _probed(analysis: Analysis) -> list[str]:
    seen = {result.mechanism for result in analysis.probes}
    return [name for name in analysis.mechanisms if name in seen]


def _matrix(analysis: Analysis) -> Table:
    names = _probed(analysis)
    rows: dict[str, dict[str, ProbeResult]] = {}
    for result in analysis.probes:
        rows.setdefault(phrases.probe_label(result), {})[result.mechanism] = result
    body = [
        [label, *(_SHOWN[row[name].outcome] if name in row else "" for name in names)]
        for label, row in rows.items()
    ]
    return Table("Probes by mechanism", ["Probe", *map(analysis.titled, names)], body)


def trust_sentence(results: Sequence[ProbeResult]) -> str:
    """Claims only what was tried. A reader who found the marker in any subject has found it."""
    groups: dict[str, list[str]] = {}
    for reader, shown in _READERS.items():
        outcomes = {each.outcome for each in results if each.params.get("reader") == reader}
        worst = next((o for o in ("exposed", "error", "contained") if o in outcomes), "untried")
        groups.setdefault(worst, []).append(shown)
    wording = {
        "exposed": "{} found the marker",
        "contained": "{} could not read it this way",
        "error": "the attempt as {} ended in an error",
        "untried": "it was not tried as {}",
    }
    return (
        "; ".join(wording[o].format(phrases.listing(groups[o])) for o in wording if o in groups)
        + "."
    )


def _trust(analysis: Analysis) -> Iterator[Block]:
    sentences = []
    probes = {result.probe for result in analysis.probes}
    telling = {probe for probe in probes if shows(analysis.manifest, "trust-model", probe)}
    for name in _probed(analysis):
        own = [p for p in analysis.probes if p.mechanism == name and p.probe in telling]
        sentences += [f"{analysis.titled(name)}: {trust_sentence(own)}"] if own else []
    if sentences:
        yield Heading("Trust model", 3)
        yield Paragraph("One way of looking was tried: reading the running process through /proc.")
        yield Bullets(sentences)


def _evidence(analysis: Analysis) -> Iterator[Block]:
    yield Heading("Evidence", 3)
    described = [
        [name, info.group, info.description, ", ".join(f"CWE-{number}" for number in info.cwe)]
        for name, info in analysis.manifest.probes.items()
    ]
    yield Table(
        "What each probe tries", ["Probe", "Group", "Attempt", "Weakness"], described, folded=True
    )
    names = _probed(analysis)
    for name in names:
        own = [result for result in analysis.probes if result.mechanism == name]
        rows: list[list[str | Toned]] = [
            [phrases.probe_label(p), _SHOWN[p.outcome], p.evidence] for p in own
        ]
        yield Table(
            f"Under {name}",
            ["Probe", "Outcome", "Evidence"],
            rows,
            folded=len(analysis.probes) > 30,
        )
    for name in names:
        if listed := next((p for p in analysis.probes if p.mechanism == name and p.regions), None):
            caption = f"The subject's regions under {name}, for {phrases.probe_label(listed)}"
            yield Table(
                caption,
                ["Process, permissions, size and name"],
                [[r] for r in listed.regions],
                folded=True,
            )


def _cost_and_containment(analysis: Analysis) -> Canvas:
    held: dict[str, list[str]] = {name: [] for name in _probed(analysis)}
    for result in (each for each in analysis.probes if each.outcome == "contained"):
        held[result.mechanism].append(_info(analysis, result).group)
    names = sorted(held, key=lambda name: len(held[name]))
    canvas = new_canvas(1.7 + 0.24 * len(names))
    cost, wall = canvas.subplots(1, 2, sharey=True)
    ratios = [0.98, 1.02]
    for experiment, (_, marker) in looks(list(analysis.manifest.experiments)).items():
        points = [
            (
                cell.versus_baseline.ratio ** (1 if cell.info.better == "lower" else -1),
                names.index(cell.mechanism),
            )
            for cell in analysis.cells
            if cell.experiment == experiment and cell.versus_baseline
            if cell.mechanism in held and analysis.is_headline(cell)
        ]
        if points:
            cost.plot(
                *zip(*points, strict=True),
                marker,
                color=GREY,
                fillstyle="none",
                markersize=5,
                label=experiment,
            )
            ratios += [ratio for ratio, _ in points]
    cost.axvline(1, color="black", linewidth=0.7)
    plain_ticks(cost.xaxis, min(ratios), max(ratios))
    cost.set_yticks(range(len(names)), [analysis.titled(name) for name in names])
    cost.set_xlabel(f"cost, as a multiple of {analysis.baseline}")
    left = [0] * len(names)
    for index, group in enumerate(dict.fromkeys(g for groups in held.values() for g in groups)):
        counts = [held[name].count(group) for name in names]
        wall.barh(
            range(len(names)), counts, 0.6, left, color=COLOURS[index % len(COLOURS)], label=group
        )
        left = [a + b for a, b in zip(left, counts, strict=True)]
    wall.xaxis.set_major_locator(MaxNLocator(integer=True))
    wall.set_xlabel(f"probes contained, of {len(set(map(phrases.probe_label, analysis.probes)))}")
    for axes in (cost, wall):
        axes.grid(True)
        axes.tick_params(axis="y", length=0)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(
                loc="lower center",
                bbox_to_anchor=(0.5, 1),
                ncols=3,
                columnspacing=1,
                handletextpad=0.3,
            )
    return canvas


def blocks(analysis: Analysis) -> Iterator[Block]:
    if not analysis.probes:
        return
    yield Heading("What each mechanism stops")
    if any(cell.versus_baseline for cell in analysis.cells):
        caption = (
            "Cost against what is contained, under one access profile. Each mark on the left is "
            "one figure of the overview. The count on the right is no score."
        )
        yield Figure(caption, partial(_cost_and_containment, analysis))
    yield Paragraph(
        "'contained' means that the program ran, made the attempt and was stopped, and that the "
        "same attempt reached the marker with no protection. Another attempt may succeed."
    )
    yield _matrix(analysis)
    yield from _trust(analysis)
    yield from _evidence(analysis)
