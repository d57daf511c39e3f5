"""What a study says about its table of mechanisms by class of error."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from compartbench.definitions import Definition, Name, OneOrMore
from compartbench.errors import unknown

Percent = Annotated[int, Field(ge=0, le=100)]


class ErrorClass(Definition):
    name: Name
    # Its heading in a terminal.
    short: str = Field(min_length=1, max_length=6)
    description: str = ""
    # By name. A user's own is listed, with its path, among the study's probes too.
    probes: Annotated[OneOrMore[str], Field(min_length=1)]


class Weakness(Definition):
    """The advisories that have one set of CWEs."""

    cwe: OneOrMore[PositiveInt] = []
    count: PositiveInt = 1


class AdvisoryList(Definition):
    """One program's past vulnerabilities, as counts."""

    name: Name
    short: str = ""
    source: str = ""
    total: PositiveInt
    # Only those that were judged to be within the reach of memory safety.
    within_reach: list[Weakness] = []

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        if sum(each.count for each in self.within_reach) > self.total:
            raise ValueError(f"within_reach counts more advisories than the total, {self.total}")
        return self


class PublishedRow(Definition):
    """What somebody else's documents say of a mechanism."""

    name: Name
    source: str = Field(min_length=1)
    # By the name of a class.
    stops: dict[str, Literal["yes", "part", "opt", "no"]] = {}
    # By the name of a list of advisories: one percentage, or the ends of a range.
    shares: dict[str, Annotated[OneOrMore[Percent], Field(min_length=1, max_length=2)]] = {}


class ErrorTable(Definition):
    title: str = "What each mechanism stops, and what it costs"
    classes: list[ErrorClass] = Field(min_length=1, max_length=30)
    # Mechanisms that only build in another way. They get no row, and their heirs' costs are
    # ratios to them. Each comes after its parent.
    plain_builds: OneOrMore[str] = []
    advisories: list[AdvisoryList] = Field(default=[], max_length=30)
    published: list[PublishedRow] = []

    @property
    def probes(self) -> list[str]:
        return list(dict.fromkeys(probe for each in self.classes for probe in each.probes))

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        classes = [each.name for each in self.classes]
        lists = [each.name for each in self.advisories]
        for names in (classes, lists):
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"two columns are named '{repeated[0]}'")
        for row in self.published:
            for kind, given, known in (("class", row.stops, classes), ("list", row.shares, lists)):
                if strange := sorted(given.keys() - known):
                    raise ValueError(f"published: {unknown(kind, strange[0], known)}")
        return self
