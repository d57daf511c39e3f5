"""The table as plain records, for JSON and CSV. Fields are only ever added."""

from collections.abc import Iterator, Sequence
from typing import Any

from compartbench.analysis.error_table import Comparisons, Row, Stops
from compartbench.analysis.statistics import Comparison
from compartbench.report.error_table import cells
from compartbench.study.error_table import PublishedRow

Plain = dict[str, Any]


def _stops(stops: Stops, by_chance: bool) -> Plain:
    return {
        "shown": cells.stops_cell(stops, by_chance).text,
        "rate": stops.rate,
        "contained": [each.probe for each in stops.judged if each.outcome == "contained"],
        "exposed": [each.probe for each in stops.judged if each.outcome == "exposed"],
        "unjudged": list(stops.unjudged),
    }


def _cost(cost: Comparison | None, margin: float) -> Plain | None:
    if not cost:
        return None
    interval = list(cost.interval) if cost.interval else None
    return {"ratio": cost.ratio, "ratio_ci": interval, "decided": cells.is_decided(cost, margin)}


def _measured(row: Row) -> Plain:
    price, margin = row.price, row.analysis.manifest.margin
    return {
        "mechanism": row.mechanism,
        "run": str(row.analysis.run.folder),
        "labels": row.labels,
        "source": None,
        "classes": {name: _stops(each, row.is_by_chance) for name, each in row.stops.items()},
        "against": price.against if price else None,
        "workloads": list(price.workloads) if price else [],
        "time": _cost(price.time, margin) if price else None,
        "memory": _cost(price.memory, max(margin, cells.MEMORY_MARGIN)) if price else None,
        "advisories": {
            name: {"share": each.value, "complete": each.is_complete}
            for name, each in row.shares.items()
            if each
        },
    }


def _published(row: PublishedRow) -> Plain:
    return {
        "mechanism": row.name,
        "run": None,
        "labels": ["published"],
        "source": row.source,
        "classes": {name: {"shown": word} for name, word in row.stops.items()},
        "against": None,
        "workloads": [],
        "time": None,
        "memory": None,
        "advisories": {
            name: {"share": ends[0] / 100, "share_high": ends[-1] / 100}
            for name, ends in row.shares.items()
        },
    }


def table_records(table: Comparisons | None) -> list[Plain]:
    return [*map(_measured, table.rows), *map(_published, table.layout.published)] if table else []


def _figures(record: Plain, lists: Sequence[str]) -> Iterator[tuple[str, object]]:
    for name in ("time", "memory"):
        cost = record[name] or {}
        low, high = cost.get("ratio_ci") or (None, None)
        yield from ((name, cost.get("ratio")), (f"{name}_low", low), (f"{name}_high", high))
    for name in lists:
        share = record["advisories"].get(name, {})
        yield name, share.get("share")
        yield f"{name}_high", share.get("share_high")
        yield f"{name}_complete", share.get("complete")


def table_rows(table: Comparisons) -> list[list[object]]:
    """With a header. A spreadsheet would take 2/4 for a date, so it is `2 of 4`."""
    rows = []
    for record in table_records(table):
        words = {name: each["shown"] for name, each in record["classes"].items()}
        rows.append(
            [
                ("mechanism", record["mechanism"]),
                ("labels", "; ".join(record["labels"])),
                *(
                    (c.name, words.get(c.name, "-").replace("/", " of "))
                    for c in table.layout.classes
                ),
                *_figures(record, [each.name for each in table.layout.advisories]),
                ("workloads", "; ".join(record["workloads"])),
                *((name, record[name]) for name in ("against", "run", "source")),
            ]
        )
    return [[name for name, _ in rows[0]], *([value for _, value in row] for row in rows)]
