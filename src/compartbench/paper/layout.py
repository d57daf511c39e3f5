"""A layout: a paper's tables, figures and claims, as data. docs/layouts.md is the reference."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from compartbench.definitions import Definition, Name, OneOrMore, merge_tables, read_toml, validate
from compartbench.errors import unknown
from compartbench.experiments.params import Value

MOST_ITEMS = 200
# Of the rows, the columns, the panels or the cases of one item.
MOST_LINES = 200
Number = Annotated[float, Field(allow_inf_nan=False)]
Positive = Annotated[Number, Field(ge=1e-30, le=1e30)]
_LOWER_CASE = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)


class Assessed(Definition):
    """A count from an assessment's folder. A file or a repository has the word in its name."""

    advisories: str = ""
    # Groups of CWEs: only these, or all but these.
    weaknesses: OneOrMore[str] = []
    without: OneOrMore[str] = []
    ports: OneOrMore[str] = []
    parts: OneOrMore[Literal["source", "tests", "build", "documents"]] = ["source", "tests"]
    count: str = ""
    # Another count, of which the value is then a percentage.
    of: str = ""


class Take(Definition):
    """Which value fills a place. An item's, its row's and its column's are laid over each other."""

    configuration: str = ""
    # In place of the configuration's own, from the same run.
    mechanism: str = ""
    experiment: str = ""
    metric: str = ""
    params: dict[str, Value] = {}
    statistic: Literal["mean-sd", "mean", "sd", "median", "min", "max"] = "mean-sd"
    # In place of the statistic.
    percentile: Annotated[Number, Field(ge=0, le=100)] | None = None
    # A metric that holds the deviation within each sample, which is then part of the SD.
    sd_from: str = ""
    unit: str = ""
    times: Positive = 1
    # A parameter to divide by.
    per: str = ""
    compare: Literal["", "overhead", "loss", "cost", "ratio", "difference"] = ""
    # What differs on the other side. If nothing does, that side is the baseline.
    against: "Take | None" = None
    # The metric is then a key of a record's series, and this the key that runs along it.
    along: str = ""
    at: Number | Literal["any", "last", "peak", "recovery"] = "any"
    # In place of a metric: one of the cell's counts, such as "crossings per request".
    count: str = ""
    assessed: Assessed | None = None
    probe: str = ""
    # One of the probe's own questions, answered `yes` or `no`, in place of its outcome.
    answer: str = ""
    # What to print for each outcome or answer.
    words: dict[str, str] = {}
    # What changes where the figure comes from one of the paper's own files.
    imported: "Take | None" = None
    # What it takes to measure this, for a run that lacks it.
    needs: str = ""

    @model_validator(mode="before")
    @classmethod
    def _a_name_is_a_configuration(cls, table: Any) -> Any:
        return {"configuration": table} if isinstance(table, str) else table

    def over(self, *others: "Take | None") -> "Take":
        """With what the others set in place of its own."""
        merged: dict[str, Any] = {}
        for each in filter(None, (self, *others)):
            own = each.model_dump(exclude_unset=True, include=set(Take.model_fields))
            merged = merge_tables(merged, own)
        return Take(**merged)

    def configurations(self) -> Iterator[str]:
        if self.configuration:
            yield self.configuration
        for inner in filter(None, (self.against, self.imported)):
            yield from inner.configurations()


class Line(Take):
    """A row, a column, a panel, or a case of a claim."""

    title: str = ""
    # One line for each value of this parameter.
    each: str = ""
    # In a figure, it has an axis of its own on the right.
    right: bool = False
    # Not the paper's own: it is left out unless it has a value.
    optional: bool = False


Lines = Annotated[OneOrMore[Line], Field(max_length=MOST_LINES)]


class Configuration(Definition):
    """One of the set-ups that the paper compares."""

    title: str = ""
    # The first that a run has fills it.
    mechanisms: OneOrMore[str] = []
    # Failing those, the first of these. It then settles no claim.
    modelled_by: OneOrMore[str] = []
    params: dict[str, Value] = {}
    # Whether only emulated runs fill it, or only others.
    emulated: bool | None = None
    # Words that mark it in the label of an import, or else in the names of its files.
    import_words: OneOrMore[str] = []
    # Not the paper's own: it is left out unless a run has cells with its parameters.
    optional: bool = False
    needs: str = ""


class Item(Definition):
    """A table, a figure or a passage, under the paper's own number."""

    name: Name
    caption: str
    kind: Annotated[str, _LOWER_CASE] = "table"
    take: Take = Take()
    # What the rows are. In a figure, they run along the bottom.
    heading: str = ""
    rows: Lines = []
    columns: Lines = []
    panels: Lines = []
    # By the title of a row, one cell for each column, as the paper prints it.
    published: dict[str, OneOrMore[str | int | Number]] = {}
    notes: OneOrMore[str] = []
    # For its kind.
    options: dict[str, Any] = {}


class Claim(Definition):
    text: str
    take: Take | None = None
    # It must hold in all of them.
    cases: Lines = []
    at_least: Number | None = None
    at_most: Number | None = None
    equals: str | None = None
    # Why no run can settle it, where it has no `take`.
    needs: str = ""

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        has_test = (self.at_least, self.at_most, self.equals) != (None, None, None)
        if not (self.take and has_test) and not (self.needs and not self.take):
            raise ValueError("a claim has `take` with at_least, at_most or equals; or else `needs`")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("at_least is above at_most, so no value could agree")
        return self


class Layout(Definition):
    title: str
    # Stands beside every published value, so it is short.
    credit: str
    source: str = ""
    # The kinds of imported file that are this paper's own.
    imports: OneOrMore[str] = []
    # The first is the baseline.
    configurations: Annotated[dict[Name, Configuration], Field(min_length=1, max_length=MOST_LINES)]
    items: Annotated[list[Item], Field(max_length=MOST_ITEMS)] = []
    claims: Annotated[list[Claim], Field(max_length=MOST_ITEMS)] = []
    departures: OneOrMore[str] = []

    @model_validator(mode="after")
    def _known_configurations(self) -> Self:
        takes = [(i.name, t) for i in self.items for t in (i.take, *i.rows, *i.columns, *i.panels)]
        takes += [(c.text[:60], t) for c in self.claims for t in (c.take, *c.cases) if t]
        for place, take in takes:
            for name in set(take.configurations()) - self.configurations.keys():
                raise ValueError(f"{place}: {unknown('configuration', name, self.configurations)}")
        return self

    @model_validator(mode="after")
    def _own_names(self) -> Self:
        for name, count in Counter(item.name for item in self.items).items():
            if count > 1:
                raise ValueError(f"{count} items have the name '{name}': give each its own")
        return self


def load_layout(path: Path) -> Layout:
    return validate(Layout, read_toml(path), path)
