"""The user's constraints on a policy: what must be alone, and what must stay apart."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from compartbench.errors import InputError, unknown
from compartbench.policy.builtin import stem
from compartbench.policy.placement import Placement
from compartbench.units import split_commas


def _matching(option: str, wanted: str, names: Sequence[str]) -> frozenset[str]:
    """`ssl`, `libssl`, `libssl.so.3`, its path and `libs*l` all name libssl.so.3."""
    if wanted in names:
        return frozenset([wanted])
    pattern = wanted.lower().rpartition("/")[2]
    found = set()
    for name in names:
        file = name.lower().rpartition("/")[2]
        forms = (file, stem(file), f"{stem(file)}.so", stem(file).removeprefix("lib"))
        if any(form == pattern or fnmatchcase(form, pattern) for form in forms):
            found.add(name)
    if not found:
        raise InputError(f"{option}: the trace has an {unknown('library', wanted, names)}")
    return frozenset(found)


@dataclass(frozen=True)
class Constraints:
    isolated: frozenset[str] = frozenset()
    # Nothing of the one set may share a compartment with anything of the other.
    apart: tuple[tuple[frozenset[str], frozenset[str]], ...] = ()

    def violations(self, libraries: Collection[str]) -> Iterator[str]:
        """Why these may not share a compartment."""
        for name in sorted(self.isolated.intersection(libraries)):
            if others := [other for other in libraries if other != name]:
                yield f"{name} is to be isolated, but shares a compartment with {others[0]}"
        for one, other in self.apart:
            first, second = one.intersection(libraries), other.intersection(libraries)
            if first and second:
                yield f"{min(first)} and {min(second)} are to stay apart, but share a compartment"

    def allow(self, libraries: Collection[str]) -> bool:
        return not any(self.violations(libraries))

    def broken_by(self, placement: Placement, names: Sequence[str]) -> list[str]:
        return [
            f"{violation} ({compartment.name})"
            for compartment, libraries in placement.members(names).items()
            for violation in self.violations(libraries)
        ]


def parse_constraints(
    names: Sequence[str], isolate: Sequence[str], apart: Sequence[str]
) -> Constraints:
    isolated = [
        _matching("--isolate", word, names) for text in isolate for word in split_commas(text)
    ]
    pairs = []
    for text in apart:
        sides = [_matching("--apart", word, names) for word in split_commas(text)]
        if len(sides) < 2:
            raise InputError(f"--apart takes two or more libraries, as LIB,LIB; not '{text[:80]}'")
        for one, other in itertools.combinations(sides, 2):
            if one & other:
                raise InputError(f"--apart: {min(one & other)} cannot be kept apart from itself")
            pairs.append((one, other))
    return Constraints(frozenset().union(*isolated), tuple(pairs))
