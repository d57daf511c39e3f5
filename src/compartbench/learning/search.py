"""Finds a profile under which the command does the same work. Most need one try."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from compartbench.access.model import Access
from compartbench.access.paths import with_interpreters
from compartbench.access.secrets import secret_variables
from compartbench.errors import MeasurementError
from compartbench.learning.deriving import derive
from compartbench.learning.paths import Paths
from compartbench.learning.places import Places
from compartbench.learning.trials import Trials, Verification
from compartbench.learning.variables import candidates, wanted_variables
from compartbench.measure.same_work.files import written
from compartbench.measure.same_work.habits import first_run_differs
from compartbench.measure.same_work.observation import Observation
from compartbench.observing.model import Act

MOST_TRIES_OF_VARIABLES = 16
_PREPARE = "Undo each run before the next, with --prepare COMMAND, and learn again."


@dataclass(frozen=True)
class FoundAccess:
    access: Access
    verdict: Verification | None
    # Why the verification says less than it should.
    doubt: str = ""

    @property
    def works(self) -> bool:
        return self.verdict is not None and not self.verdict.differences


@dataclass
class Search:
    trials: Trials
    places: Places
    workspace: str
    command: Sequence[str]
    known_calls: Collection[str]
    # Adds what the user granted, and what the file held.
    complete: Callable[[Access], Access]
    say: Callable[[str], None]

    def _profile(self, runs: Sequence[Observation], in_place: bool) -> Access:
        usages = [run.usage for run in runs]
        opened = with_interpreters(p for usage in usages for p in usage.subjects(Act.RUN))
        opened += [path for usage in usages for path in usage.subjects(Act.READ)]
        paths = Paths(usages, self.places, self.workspace)
        variables = wanted_variables(self.command, opened)
        return self.complete(derive(usages, paths, variables, self.known_calls, in_place))

    def _try(self, access: Access, runs: Sequence[Observation], doubt: str = "") -> FoundAccess:
        return FoundAccess(access, self.trials.verify(access, runs), doubt)

    def _with_hidden_variables(
        self, found: FoundAccess, runs: Sequence[Observation]
    ) -> FoundAccess:
        """For a name that the program puts together, or keeps in an archive. It halves the rest."""
        given = found.access.environment
        rest = [name for name in candidates() if given is not None and name not in given]

        def passing(names: Sequence[str]) -> FoundAccess:
            environment = sorted([*(given or ()), *names])
            return self._try(found.access.model_copy(update={"environment": environment}), runs)

        if not rest or not (best := passing(rest)).works:
            return found
        self.say("It needs a variable that its files do not name. Looking for it")
        secrets = secret_variables(rest)
        parts, tries = [secrets, [name for name in rest if name not in secrets]], 0
        while parts and tries < MOST_TRIES_OF_VARIABLES:
            if not (part := parts.pop(0)):
                continue
            fewer, tries = [name for name in rest if name not in part], tries + 1
            if fewer and (attempt := passing(fewer)).works:
                best, rest = attempt, fewer
            elif len(part) > 1:
                parts += [part[: len(part) // 2], part[len(part) // 2 :]]
        return best

    def run(self) -> FoundAccess:
        self.say("Watching the command")
        first = self.trials.run_freely()
        if first.failure or not first.usage.began:
            cause = first.failure or "strace saw nothing of it"
            raise MeasurementError(f"the command failed, so nothing was learned: {cause}")
        self.say("Running it under the profile")
        found = self._try(self._profile([first], in_place=True), [first])
        if found.works or not found.verdict:
            return found

        self.say("It did something else. Watching it again, to see what varies")
        second = self.trials.run_freely()
        if second.failure:
            doubt = f"The command fails when it is run again ({second.failure}). {_PREPARE}"
            return FoundAccess(self._profile([first], in_place=False), None, doubt)
        runs = [first, second]
        if skipped := first_run_differs(first, second, self.workspace):
            only_first = set(written(first.usage)) - set(written(second.usage))
            if only_first and all(map(self.places.tool_folder, only_first)):
                # A tool refreshed its own cache, which is granted whole.
                return self._try(self._profile(runs, in_place=True), [second])
            doubt = f"{skipped}, and that part was not verified. {_PREPARE}"
            return self._try(self._profile(runs, in_place=False), [second], doubt)
        found = self._try(self._profile(runs, in_place=True), runs)
        if not found.works and (wider := self._profile(runs, in_place=False)) != found.access:
            self.say("Letting it create its outputs itself")
            if (attempt := self._try(wider, runs)).works:
                return attempt
        return found if found.works else self._with_hidden_variables(found, runs)
