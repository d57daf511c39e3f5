"""Every way in which one run inside a wall departs from the baseline's runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from compartbench.measure.model import ReadyCell
from compartbench.measure.same_work import surroundings
from compartbench.measure.same_work.denials import Traces, merged
from compartbench.measure.same_work.files import lies_in
from compartbench.measure.same_work.habits import in_all, peers
from compartbench.measure.same_work.observation import Observation
from compartbench.measure.same_work.outputs import STANDARD_ERROR, contrast
from compartbench.measure.same_work.remedies import Grants, listed, plain
from compartbench.measure.same_work.surroundings import Surroundings
from compartbench.measure.same_work.variables import Withheld
from compartbench.mechanisms.template import placeholders
from compartbench.observing.model import Act
from compartbench.results.model import Difference


@dataclass(frozen=True)
class Baseline:
    cell: ReadyCell[str]
    runs: Sequence[Observation]
    around: Surroundings
    command: Sequence[str]


@dataclass(frozen=True)
class WorkComparison:
    baseline: Baseline
    cell: ReadyCell[str]
    run: Observation
    around: Surroundings

    @cached_property
    def _traces(self) -> Traces:
        installed = self.cell.wall.installed
        target = installed.target
        private = [target.host.environment.get("HOME", "/"), target.root]
        layout = installed.profile.layout
        writable = [*installed.writable(target.slot), *(layout.shared_folders if layout else ())]
        grants = Grants(installed.readable(), writable, private)
        ignored = [target.root, self.baseline.cell.state, self.cell.state]
        outside = merged([run.usage for run in self.baseline.runs])
        runs = self.baseline.runs
        unchanged = frozenset.intersection(*(run.unchanged for run in runs))
        return Traces(outside, self.run.usage, grants, ignored, unchanged, runs[0].started)

    @property
    def _withheld(self) -> Withheld:
        lost = self.baseline.around.variables - self.around.variables
        names = lost if self.around.known else frozenset()
        return Withheld(names, self.baseline.command, self._traces.outside)

    def other_output(self) -> Iterator[Difference]:
        for name, output in self.run.outputs.items():
            if name == STANDARD_ERROR and (self.around.chatters or self.baseline.around.chatters):
                continue
            if how := contrast([run.outputs[name] for run in self.baseline.runs], output):
                yield Difference(what=f"{name} {how}")

    def _other_files(self) -> Iterator[Difference]:
        runs, inside = self.baseline.runs, self.run.files
        always = [path for path in runs[0].files if all(path in run.files for run in runs)]
        if unwritten := [plain(path) for path in always if path not in inside]:
            yield Difference(what=f"it left {listed(unwritten)} unwritten")
        steady = (path for path in always if len({run.files[path] for run in runs}) == 1)
        if changed := [p for p in steady if inside.get(p, runs[0].files[p]) != runs[0].files[p]]:
            yield Difference(what=f"it wrote something else to {listed(map(plain, changed))}")

    def _other_programs(self) -> Iterator[Difference]:
        usage = self.run.usage
        ran, ignored = set(usage.subjects(Act.RUN)), self._traces.ignored
        always = in_all(self.baseline.runs, Act.RUN) if usage.began and usage.complete else []
        if lost := [path for path in always if path not in ran and not lies_in(path, ignored)]:
            yield Difference(what=f"it did not run {listed(lost)}")

    def _effects(self) -> list[Difference]:
        if self.run.failure:
            return [Difference(what=f"it failed ({self.run.failure})")]
        return [*self.other_output(), *self._other_files(), *self._other_programs()]

    def _causes(self) -> Iterator[Difference]:
        baseline, traces = self.baseline, self._traces
        yield from traces.denials()
        # A profile that lists variables withholds the others on purpose.
        if self.cell.wall.installed.profile.environment is None:
            yield from self._withheld.causes()
        if self.run.usage.began:
            usage = self.run.usage
            yield from surroundings.other_tmp(baseline.around, self.around, usage, traces.grants)
        elif self._hides_files and not self.cell.wall.installed.profile.is_exact:
            yield from traces.ungranted()

    @property
    def _hides_files(self) -> bool:
        launches = [layer.mechanism.launch for layer in self.cell.wall.layers]
        return any(each.oci or "read" in placeholders(each.prefix) for each in launches)

    def _suspects(self) -> Iterator[Difference]:
        wall, traces = self.cell.wall, self._traces
        if not self.run.failure and all(run.usage.leaves_children for run in self.baseline.runs):
            yield Difference(what="it leaves a child running at its end, which is cut short there")
            return
        # Reading a file that it meant to write is harmless only if nothing else differs.
        yield from replace(traces, unchanged=()).denials()
        yield from traces.suspects()
        if wall.installed.profile.environment is not None:
            yield from self._withheld.causes()
        yield from self._withheld.suspects()
        if not wall.installed.profile.network and (addresses := peers(traces.outside)):
            what = f"outside it connects to {listed(addresses)}"
            yield Difference(what=what, remedy="--allow-network")
        yield from surroundings.other_facts(self.baseline.around, self.around)

    @cached_property
    def differences(self) -> list[Difference]:
        """The causes come first."""
        causes, effects = list(self._causes()), self._effects()
        if effects and not causes:
            return [*effects, *self._suspects()]
        return [*causes, *effects]
