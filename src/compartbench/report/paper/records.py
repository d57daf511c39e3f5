"""A filled layout as plain records, for JSON, CSV and the keys of a LaTeX paper."""

from collections.abc import Iterator
from dataclasses import asdict

from compartbench.paper.published import difference, in_digits_of
from compartbench.report.macros import key_of
from compartbench.report.paper import wording
from compartbench.report.paper.assembling import PaperReport
from compartbench.report.records import Plain


def values(report: PaperReport) -> Iterator[Plain]:
    for each in report.items:
        for grid in each.grids:
            for row, places in zip(grid.rows, grid.places, strict=True):
                for column, place in zip(grid.columns, places, strict=True):
                    value = place.value
                    yield {
                        "item": each.item.name,
                        "panel": grid.title,
                        "row": row.title,
                        "column": column.title,
                        "value": value.number,
                        "sd": value.sd,
                        "n": len(value.samples) or None,
                        "unit": wording.unit_of(report.paper, place),
                        "shown": in_digits_of(value, place.published),
                        "labels": wording.labels(value.sources),
                        "missing": value.missing,
                        "published": place.published and place.published.text,
                        "credit": place.published and report.paper.layout.credit,
                        "difference": difference(value, place.published),
                    }


def whole(report: PaperReport) -> Plain:
    paper = report.paper
    return {
        "title": paper.layout.title,
        "source": paper.layout.source or paper.layout.credit,
        "baseline": paper.baseline,
        "configurations": {
            name: [{"mechanism": each.mechanism, "labels": each.labels} for each in found]
            for name, found in paper.sources.items()
        },
        "claims": [asdict(each) for each in report.claims],
        "items": [{"name": each.item.name, "caption": each.item.caption} for each in report.items],
        "values": list(values(report)),
        "departures": paper.layout.departures,
    }


def macros(report: PaperReport) -> dict[str, str]:
    """By ITEM/PANEL/ROW/COLUMN, with a hyphen for each space."""
    keyed = {}
    for each in values(report):
        parts = [str(each[name]) for name in ("item", "panel", "row", "column") if each[name]]
        if not each["missing"]:
            keyed[key_of([part.replace(" ", "-") for part in parts])] = str(each["shown"])
    return keyed
