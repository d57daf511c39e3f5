"""The evidence behind the capabilities: each probe's outcome, and the trust model."""

from collections.abc import Iterator, Sequence

from compartbench.analysis.model import Analysis
from compartbench.probes.model import shows
from compartbench.report import phrases
from compartbench.report.document import Block, Bullets, Heading, Paragraph, Table, Toned
from compartbench.results.model import ProbeResult

ORDER = 20
_SHOWN = {
    "contained": Toned("contained", "good"),
    "exposed": Toned("exposed", "bad"),
    "not_applicable": Toned("n/a", "muted"),
    "error": Toned("error", "unsure"),
}
_READERS = {"root": "root", "same-user": "the same user", "other-user": "another user"}


def _shown(result: ProbeResult) -> Toned:
    """With the tries that were stopped, where chance has a part."""
    plain = _SHOWN[result.outcome]
    count = f" {result.caught}/{result.tries}" if result.caught else ""
    return Toned(f"{plain.text}{count}{', late' if result.caught_late else ''}", plain.tone)


def _probed(analysis: Analysis) -> list[str]:
    seen = {result.mechanism for result in analysis.probes}
    return [name for name in analysis.mechanisms if name in seen]


def _matrix(analysis: Analysis) -> Table:
    names = _probed(analysis)
    rows: dict[str, dict[str, ProbeResult]] = {}
    order = {name: index for index, name in enumerate(analysis.manifest.probes)}
    for result in sorted(analysis.probes, key=lambda each: order.get(each.probe, len(order))):
        rows.setdefault(phrases.probe_label(result), {})[result.mechanism] = result
    body = [
        [label, *(_shown(row[name]) if name in row else "" for name in names)]
        for label, row in rows.items()
    ]
    columns = ["Probe", *map(analysis.titled, names)]
    return Table("Probes by mechanism", columns, body, folded=len(body) > 30)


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


def _answers(analysis: Analysis, results: Sequence[ProbeResult]) -> Table:
    questions = list(dict.fromkeys(name for each in results for name in each.answers))
    words = {True: "yes", False: "no", None: ""}
    rows = [
        [
            analysis.titled(each.mechanism),
            phrases.probe_label(each),
            *(words[each.answers.get(name)] for name in questions),
        ]
        for each in results
    ]
    columns = ["Mechanism", "Probe", *(name.replace("-", " ").capitalize() for name in questions)]
    return Table("What each reader got", columns, rows, folded=len(rows) > 18)


def _trust(analysis: Analysis) -> Iterator[Block]:
    sentences = []
    probes = {result.probe for result in analysis.probes}
    telling = {probe for probe in probes if shows(analysis.manifest, "trust-model", probe)}
    for name in _probed(analysis):
        own = [p for p in analysis.probes if p.mechanism == name and p.probe in telling]
        if own:
            sentences.append(f"{analysis.titled(name)}: {trust_sentence(own)}")
    if sentences:
        yield Heading("Trust model", 3)
        yield Paragraph("One way of looking was tried: reading the running process through /proc.")
        yield Bullets(sentences)
    if answered := [each for each in analysis.probes if each.probe in telling and each.answers]:
        yield _answers(analysis, answered)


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
            [phrases.probe_label(p), _shown(p), p.evidence] for p in own
        ]
        yield Table(
            f"Under {analysis.titled(name)}",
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


def blocks(analysis: Analysis) -> Iterator[Block]:
    if not analysis.probes:
        return
    yield Heading("The probes, as evidence")
    yield Paragraph(
        "'contained' means that the program ran, made the attempt and was stopped, and that the "
        "same attempt reached the marker with no protection. Another attempt may succeed. What "
        "is contained with no isolation too is no credit to a mechanism."
    )
    yield _matrix(analysis)
    yield from _trust(analysis)
    yield from _evidence(analysis)
