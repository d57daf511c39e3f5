"""What worked outside and was refused inside, as two traces show it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from compartbench.measure.same_work.files import (
    OPENING,
    WRITING,
    existed_at,
    is_incidental,
    is_stored,
    lies_in,
)
from compartbench.measure.same_work.remedies import Grants, flags, listed, plain
from compartbench.observing.decoding import PATH_CALLS
from compartbench.observing.model import Act, Usage, Use
from compartbench.results.model import Difference

_REFUSALS = frozenset({"EACCES", "EPERM", "EROFS", "ENOENT", "EXDEV", "EBUSY", "ENOSYS"})
_CALL_REFUSALS = frozenset({"EPERM", "ENOSYS"})
# The C library has another way to do the same.
_REPLACEABLE = frozenset({"clone3", "faccessat2"})
_SOCKET_CALLS = frozenset({"socket", "bind", "connect"})
_LIMIT_FILES = ("cpu.max", "cpu.cfs_quota_us", "memory.max", "memory.limit_in_bytes")
_NETWORK = "--allow-network"


def merged(usages: Sequence[Usage]) -> Usage:
    """All that any of them did."""
    failed: dict[Use, frozenset[str]] = {}
    for use, errors in (pair for usage in usages for pair in usage.failed.items()):
        failed[use] = failed.get(use, frozenset()) | errors
    return Usage({use: n for each in usages for use, n in each.worked.items()}, failed, True)


def _sets_a_limit(path: str) -> bool:
    try:
        value = Path(path).read_text().split()[0] if path.endswith(_LIMIT_FILES) else ""
    except (OSError, IndexError):
        return False
    return value.isdigit() and int(value) < 1 << 60


def _shapes_work(path: str) -> bool:
    """Runtimes size themselves by their control group, but only if it limits them."""
    if lies_in(path, ["/sys/fs/cgroup"]):
        return _sets_a_limit(path)
    return not lies_in(path, ["/proc"]) and not is_incidental(path)


def _family(address: str) -> str:
    return "AF_UNIX" if address[0] in "/@" else "AF_INET6" if address[0] == "[" else "AF_INET"


def _folders_of(paths: Sequence[str]) -> set[str]:
    return {str(folder) for path in paths for folder in PurePosixPath(path).parents}


@dataclass(frozen=True)
class Traces:
    outside: Usage
    inside: Usage
    grants: Grants
    # The run's own temporary folder, and the program, of which each wall may have its own.
    ignored: Sequence[str]
    # Files that the baseline opened for writing, and left as they were.
    unchanged: Collection[str] = ()
    # When the baseline first ran, in nanoseconds since the epoch.
    started: int = 0

    def _counts(self, path: str) -> bool:
        return _shapes_work(path) and not lies_in(path, self.ignored)

    def _refused(self, *acts: Act) -> dict[Use, frozenset[str]]:
        """With the errors that only the inside met."""
        new = {
            use: errors - self.outside.failed.get(use, frozenset())
            for use, errors in self.inside.failed.items()
            if use.act in acts
        }
        return {use: errors for use, errors in new.items() if errors}

    def _missed(self, *acts: Act) -> list[str]:
        missed = (u for u in self.outside.worked if u.act in acts and u not in self.inside.worked)
        return list(dict.fromkeys(use.subject for use in missed if self._counts(use.subject)))

    @cached_property
    def _unwritten(self) -> list[str]:
        """A temporary file has another name in each run, so its folder is what is compared."""
        wrote = self.outside.subjects(*WRITING)
        folders = {path.rpartition("/")[0] for path in wrote}
        return [
            use.subject
            for use, errors in self._refused(*WRITING).items()
            if errors & _REFUSALS and use not in self.inside.worked and self._counts(use.subject)
            if use in self.outside.worked
            or (use not in self.outside.failed and use.subject.rpartition("/")[0] in folders)
            # Asking to remove what is not there is no refusal.
            if use.act is not Act.REMOVE or errors != {"ENOENT"}
            if not self._was_read_instead(use)
        ]

    def _was_read_instead(self, use: Use) -> bool:
        """A database opens its file for writing in any case, and reads it if it may not."""
        is_opening = use.act in (Act.WRITE, Act.CREATE) and use.subject in self.unchanged
        return is_opening and Use(Act.READ, use.subject) in self.inside.worked

    def _was_there(self, path: str) -> bool:
        return path in self.unchanged or existed_at(path, self.started)

    @cached_property
    def _unread(self) -> list[str]:
        """A program that cannot see a file, or its folder, does not try to open it."""
        missed = self._missed(*OPENING)
        opened, on_the_way = set(missed), _folders_of(missed)
        own = {*self.outside.subjects(*WRITING), *self._unwritten}
        unread = []
        for use, errors in self._refused(*OPENING, Act.LOOK).items():
            path = use.subject
            if use in self.inside.worked or path in own or not errors & _REFUSALS:
                continue
            was_seen = use in self.outside.worked and self._counts(path)
            if path in opened or (was_seen and (path in on_the_way or Path(path).is_file())):
                unread.append(path)
        return unread

    def _path_differences(self, unread: list[str], unwritten: list[str]) -> Iterator[Difference]:
        """The remedy also grants what the command would have gone on to need."""
        if not unread and not unwritten:
            return
        made = set(map(plain, self.outside.subjects(Act.MAKE, Act.REMOVE)))
        to_write = self.grants.to_write(self._missed(*WRITING), made, self._was_there)
        to_read = self.grants.to_read(self._wanted(unread), to_write)
        reading, writing = flags("--allow-read", to_read), flags("--allow-write", to_write)
        if unread:
            remedy = reading if unwritten else f"{reading} {writing}".strip()
            yield Difference(what=f"it could not read {self._shown(unread)}", remedy=remedy)
        if unwritten:
            remedy = writing if unread else f"{writing} {reading}".strip()
            shown = listed(map(self._written_name, unwritten))
            yield Difference(what=f"it could not write {shown}", remedy=remedy)

    def _written_name(self, path: str) -> str:
        is_steady = any(Use(act, path) in self.outside.worked for act in WRITING)
        return plain(path) if is_steady else f"{plain(path).rpartition('/')[0]}/*"

    def _wanted(self, unread: list[str]) -> list[str]:
        """A folder that was only passed through is left out, for what was opened in it."""
        own = set(self.outside.subjects(*WRITING))
        looked_at = [path for path in unread if not Path(path).is_dir()]
        return [path for path in (*self._missed(*OPENING), *looked_at) if path not in own]

    def _shown(self, paths: list[str]) -> str:
        return listed(self.grants.lacks_reading(path) or plain(path) for path in paths)

    def _sockets(self) -> Iterator[Difference]:
        """The C library opens sockets that lead nowhere, so only one that was used counts."""
        addresses = self.outside.subjects(Act.BIND, Act.CONNECT)
        families = {_family(each) for each in addresses if not is_incidental(each)}
        for use in self._refused(Act.SOCKET):
            if use in self.outside.worked and use.subject.split()[0] in families:
                what = f"the call socket({use.subject.replace(' ', ', ')}) was refused"
                yield Difference(what=what, remedy=_NETWORK)
        for use in self._refused(Act.BIND, Act.CONNECT):
            address, verb = use.subject, "listen on" if use.act is Act.BIND else "connect to"
            if use in self.inside.worked or use not in self.outside.worked:
                continue
            if address[0] != "/":
                yield Difference(what=f"it could not {verb} {address}", remedy=_NETWORK)
            elif not is_incidental(address):
                place = address.rpartition("/")[0] if use.act is Act.BIND else address
                remedy = flags("--allow-write", [plain(place)])
                yield Difference(what=f"it could not {verb} {address}", remedy=remedy)

    def _calls(self) -> Iterator[Difference]:
        refused = [
            use.subject
            for use, errors in self._refused(Act.CALL).items()
            if errors & _CALL_REFUSALS and use in self.outside.worked
            if use.subject not in _REPLACEABLE | _SOCKET_CALLS
            # Refused only for some paths, which are compared by themselves.
            if use.subject not in PATH_CALLS or use not in self.inside.worked
        ]
        if refused:
            calls = f"system call{'s' * (len(refused) > 1)} {listed(refused, 6)}"
            advice = "a profile from `compartbench learn` can allow"
            yield Difference(what=f"it was refused the {calls}, which {advice}")

    def denials(self) -> list[Difference]:
        """Each is other work by itself."""
        paths = self._path_differences(self._unread, self._unwritten)
        return [*paths, *self._sockets(), *self._calls()]

    def _led_nowhere(self, socket: Use) -> bool:
        """Outside, it could not be made, or every address of its family that was tried failed."""
        family = socket.subject.split()[0]
        tried = [
            use
            for use in (*self.outside.worked, *self.outside.failed)
            if use.act in (Act.BIND, Act.CONNECT) and _family(use.subject) == family
        ]
        gained = any(use in self.outside.worked and not is_incidental(use.subject) for use in tried)
        return socket not in self.outside.worked or (bool(tried) and not gained)

    def suspects(self) -> list[Difference]:
        """What may explain work that differs with no denial, and is harmless otherwise."""
        found = []
        refused = self._refused(*OPENING, Act.LOOK, Act.SOCKET)
        if tried := [u for u in refused if u in self.outside.worked and u.act is not Act.SOCKET]:
            found.append(Difference(what=f"it could not see {listed(u.subject for u in tried)}"))
        if any(use.act is Act.SOCKET and not self._led_nowhere(use) for use in refused):
            found.append(Difference(what="the call socket was refused", remedy=_NETWORK))
        return found

    def ungranted(self) -> list[Difference]:
        """For a wall that no trace sees into: what the baseline used, and the profile lacks."""
        own = set(self.outside.subjects(*WRITING))
        opened = [path for path in self._missed(*OPENING) if path not in own]
        unread = [path for path in opened if is_stored(path) and self.grants.lacks_reading(path)]
        # Such a wall has a /tmp and a /dev of its own.
        wrote = (path for path in self._missed(*WRITING) if not lies_in(path, ["/tmp", "/dev"]))
        unwritten = list(filter(self.grants.lacks_writing, wrote))
        return list(self._path_differences(unread, unwritten))
