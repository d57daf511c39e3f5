"""Folds strace's lines as they come. Memory grows with distinct uses, never with calls."""

import re
from collections import Counter
from dataclasses import dataclass

from compartbench.observing.decoding import absolute, unescape, uses_of
from compartbench.observing.model import Act, Usage, Use
from compartbench.observing.preloading import Preloading

MOST_USES = 200_000
_UNFINISHED = " <unfinished ...>"
_FORKS = frozenset({"clone", "clone3", "fork", "vfork"})
_OWN_FOLDER = re.compile(r"AT_FDCWD<(/[^>]*)>")
_DESCRIPTOR = re.compile(r"\d+<(/[^>]*)>")
# These say "not yet" or "again", and are no failure.
_PENDING = ("EINPROGRESS", "EAGAIN", "EINTR", "ERESTART")


@dataclass
class _Folder:
    """A working directory. Threads share one."""

    path: str


class Fold:
    """Counts from the moment that `program` is started, and so leaves its launchers out."""

    def __init__(self, directory: str, program: str | None = None) -> None:
        self._directory, self._program = directory, program
        self._began = self._overflowed = False
        self._launchers: set[str] = set()
        self._heard: set[str] = set()
        self._folders: dict[str, _Folder] = {}
        # For a child that speaks before its parent's fork has returned.
        self._next_child = _Folder(directory)
        self._a_launcher_forked_last = False
        self._unfinished: dict[str, str] = {}
        self._calls: Counter[str] = Counter()
        self._worked: Counter[Use] = Counter()
        self._failed: dict[Use, frozenset[str]] = {}
        self._first_process = ""
        self._first_has_ended = self._leaves_children = self._disowns_children = False
        self._ignoring_children: set[str] = set()
        self.preloading = Preloading()

    def cut_short(self) -> None:
        self._overflowed = True

    def usage(self) -> Usage:
        calls = {Use(Act.CALL, name): count for name, count in self._calls.items()}
        worked, complete = {**self._worked, **calls}, not self._overflowed
        children = self._leaves_children, self._disowns_children
        missed = tuple(self.preloading.missed_by)
        return Usage(worked, dict(self._failed), self._began, complete, *children, missed)

    def add(self, line: str) -> None:
        process, _, text = line.rstrip("\n").partition(" ")
        text = text.lstrip()
        if text.startswith(("+++", "---")):
            self._notice(process, text)
            return
        if process not in self._folders:
            self._folders[process] = self._next_child
        if process not in self._heard:
            self._heard.add(process)
            # A container's monitor starts programs of its own to clean up afterwards.
            if self._first_has_ended and self._a_launcher_forked_last:
                self._launchers.add(process)
        if text.startswith("<..."):
            text = self._unfinished.pop(process, "") + text.partition("resumed>")[2]
        elif text.partition("(")[0] in _FORKS:
            own = self._folders[process]
            self._next_child = own if "CLONE_FS" in text else _Folder(own.path)
            self._a_launcher_forked_last = process in self._launchers
        if text.endswith(_UNFINISHED):
            self._unfinished[process] = text.removesuffix(_UNFINISHED)
        elif text.endswith(" ...>"):
            # A thread's execve, which goes on as its process: "<pid changed to 12 ...>".
            start, _, successor = text.rpartition(" <pid changed to ")
            self._unfinished[successor.partition(" ")[0]] = start
        else:
            self._finish(process, text)

    def _notice(self, process: str, text: str) -> None:
        if text.startswith(("+++ exited", "+++ killed")):
            self._folders.pop(process, None)
            self._unfinished.pop(process, None)
            self._launchers.discard(process)
            self._heard.discard(process)
            self._ignoring_children.discard(process)
            self.preloading.ended(process, killed=text.startswith("+++ killed"))
            self._first_has_ended |= process == self._first_process

    def _finish(self, process: str, text: str) -> None:
        call, _, rest = text.partition("(")
        arguments, _, result = rest.rpartition(" = ")
        if not call.isidentifier():
            return
        error = result.split(" ")[1] if result.startswith("-1 E") else ""
        if error.startswith(_PENDING):
            error = ""
        folder = self._folders[process]
        if "AT_FDCWD<" in arguments and (found := _OWN_FOLDER.search(arguments)):
            folder.path = unescape(found[1]).removesuffix(" (deleted)")
        uses = [] if arguments.startswith("0") else list(uses_of(call, arguments, folder.path))
        if not error:
            self._follow(process, call, arguments, result, uses)
        if not self._began:
            self._launchers.add(process)
        elif process not in self._launchers:
            self._count(call, uses, error)
            self._note_children(process, call, arguments)
            if not error:
                self._note_preloading(process, call, arguments, uses)

    def _note_preloading(self, process: str, call: str, arguments: str, uses: list[Use]) -> None:
        if call not in ("execve", "execveat"):
            self.preloading.called(process, uses)
        elif uses:
            self.preloading.started(process, uses[0].subject)
        elif found := _DESCRIPTOR.match(arguments):
            self.preloading.started(process, unescape(found[1]))

    def _note_children(self, process: str, call: str, arguments: str) -> None:
        self._leaves_children |= self._first_has_ended
        if call == "rt_sigaction" and arguments.startswith("SIGCHLD, {"):
            action = arguments.partition("}")[0]
            self._ignoring_children.discard(process)
            if "SIG_IGN" in action or "SA_NOCLDWAIT" in action:
                self._ignoring_children.add(process)
        elif call in _FORKS and "CLONE_THREAD" not in arguments:
            self._disowns_children |= process in self._ignoring_children

    def _follow(
        self, process: str, call: str, arguments: str, result: str, uses: list[Use]
    ) -> None:
        folder = self._folders[process]
        if call == "chdir" and uses:
            folder.path = uses[0].subject
        elif call == "fchdir" and (found := _DESCRIPTOR.match(arguments)):
            folder.path = unescape(found[1])
        elif call in _FORKS:
            # In a namespace the result is not the number that strace shows; then this is unused.
            if len(self._folders) < MOST_USES // 10:
                shared = "CLONE_FS" in arguments
                self._folders.setdefault(result, folder if shared else _Folder(folder.path))
        elif not self._began and uses and uses[0].act is Act.RUN:
            wanted = self._program and absolute(self._directory, self._program)
            if not wanted or uses[0].subject == wanted:
                self._began, self._first_process = True, process
                self._launchers.discard(process)

    def _count(self, call: str, uses: list[Use], error: str) -> None:
        if error:
            uses = [*uses, Use(Act.CALL, call)]
        else:
            self._calls[call] += 1
        for use in uses:
            known = use in (self._failed if error else self._worked) or use.act is Act.CALL
            if not known and len(self._worked) + len(self._failed) >= MOST_USES:
                self._overflowed = True
            elif error:
                self._failed[use] = self._failed.get(use, frozenset()) | {error}
            else:
                self._worked[use] += 1
