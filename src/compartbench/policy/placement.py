"""Which compartment a policy puts each library in, and which calls then cross a boundary."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from compartbench.policy.builtin import COMPARTMENTS, TRUSTED, built_in_home, stem
from compartbench.policy.grammar import EVERY_CALLER, Compartment, ExportRule, Policy
from compartbench.results.crossings import Call


class Placement:
    """As native/tracer/policy.c decides it. A library also matches in another version."""

    def __init__(self, policy: Policy) -> None:
        self._named = {name: Compartment(name) for name in COMPARTMENTS}
        self._exact: dict[str, Compartment] = {}
        self._by_stem: dict[str, Compartment] = {}
        self._homes: dict[str, Compartment] = {}
        for compartment in policy.compartments:
            self._named.setdefault(compartment.name, compartment)
            for library in compartment.libraries:
                self._exact.setdefault(library, compartment)
                self._by_stem.setdefault(stem(library), compartment)
        # None stands for every caller.
        self._trusted: dict[Compartment | None, set[str]] = defaultdict(set, {None: set(TRUSTED)})
        for rule in policy.callers:
            if rule.keyword == "trust":
                caller = None if rule.caller == EVERY_CALLER else self._named[rule.caller]
                self._trusted[caller].update(rule.symbols)
        self._exports: dict[tuple[Compartment, str], ExportRule] = {
            (self._named[rule.callee], symbol): rule
            for rule in policy.exports
            for symbol in rule.symbols
        }

    def home(self, library: str) -> Compartment:
        if library not in self._homes:
            built_in = built_in_home(library)
            listed = self._exact.get(library) or self._by_stem.get(stem(library))
            home = self._named[built_in] if built_in else listed
            self._homes[library] = home or Compartment(library, [library])
        return self._homes[library]

    def crosses(self, call: Call) -> bool:
        home = self.home(call.caller)
        trusted = call.symbol in self._trusted[None] or call.symbol in self._trusted.get(home, ())
        return not trusted and home is not self.home(call.callee)

    def forbids(self, call: Call) -> bool:
        rule = self._exports.get((self.home(call.callee), call.symbol))
        if not rule or not self.crosses(call):
            return False
        return all(self._named[name] is not self.home(call.caller) for name in rule.callers)

    def traffic(self, calls: Iterable[Call]) -> Counter[tuple[Compartment, Compartment]]:
        """The crossings from each compartment to each other one."""
        traffic: Counter[tuple[Compartment, Compartment]] = Counter()
        for call in filter(self.crosses, calls):
            traffic[self.home(call.caller), self.home(call.callee)] += call.calls
        return traffic

    def members(self, libraries: Iterable[str]) -> dict[Compartment, list[str]]:
        members = defaultdict(list)
        for library in libraries:
            members[self.home(library)].append(library)
        return dict(members)
