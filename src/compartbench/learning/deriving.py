"""The least profile that allows all that some runs did."""

from collections.abc import Collection, Sequence

from compartbench.access.calls import BY_CHANCE, OF_A_CONNECTION
from compartbench.access.model import MOST_PATHS, NEW_NAMES, PATH_KEYS, Access
from compartbench.access.paths import parent, within
from compartbench.errors import MeasurementError
from compartbench.learning.paths import Paths
from compartbench.measure.same_work.files import is_incidental
from compartbench.measure.same_work.habits import peers
from compartbench.observing.model import Act, Usage, Use


def _network(usages: Sequence[Usage]) -> dict[str, object]:
    addresses = [each for usage in usages for each in usage.subjects(Act.BIND, Act.CONNECT)]
    ports = {int(each.rpartition(":")[2]) for each in addresses if each[0] not in "/@"}
    bound = [each for usage in usages for each in usage.subjects(Act.BIND) if each[0] not in "/@"]
    # The C library sorts a name's addresses by connecting to port 0 or 65535, and sends nothing.
    is_open = bool(bound or ports - {0, 65535})
    # An abstract socket lives in the network's namespace.
    is_open |= any(each[0] == "@" for usage in usages for each in peers(usage))
    any_port = any(each.endswith(":0") for each in bound)
    return {"network": is_open, "ports": [] if any_port else sorted(ports - {0, 65535})}


def _starts_programs(usage: Usage) -> bool:
    started = sum(count for use, count in usage.worked.items() if use.act is Act.RUN)
    return started > 1 or Use(Act.CALL, "execve") in usage.failed


def _calls(usages: Sequence[Usage], known: Collection[str], programs: bool) -> list[str]:
    made = {call for usage in usages for call in usage.calls}
    addresses = [each for usage in usages for each in usage.subjects(Act.BIND, Act.CONNECT)]
    kinds = [each for usage in usages for each in usage.subjects(Act.SOCKET)]
    if not all(map(is_incidental, addresses)):
        made |= set(OF_A_CONNECTION)
    elif all(kind.startswith(("AF_UNIX", "AF_INET")) for kind in kinds):
        # The C library tries a socket for each name of a user, and does without it.
        made -= {"socket", "connect"}
    made = (made | set(BY_CHANCE)) - (set() if programs else {"execve"})
    return sorted(call for call in made if call in known or call.startswith("syscall_0x"))


def derive(
    usages: Sequence[Usage],
    paths: Paths,
    variables: Sequence[str],
    known_calls: Collection[str],
    in_place: bool,
) -> Access:
    lists, programs = paths.lists(in_place), any(map(_starts_programs, usages))
    if not all(usage.complete for usage in usages) or max(map(len, lists.values())) > MOST_PATHS:
        raise MeasurementError(
            f"the command uses more single paths than a profile can hold ({MOST_PATHS:,}). "
            "Grant their folder with --allow-read or --allow-write, or learn from a smaller input."
        )
    table = {"programs": programs, "calls": _calls(usages, known_calls, programs)}
    fixed = {"environment": list(variables), "system_files": False, "working_folder": False}
    return Access.model_validate({**lists, **_network(usages), **table, **fixed})


def without_repeats(access: Access) -> Access:
    """Leaves out each path that another entry grants already."""
    lists = {key: sorted(set(getattr(access, key))) for key in PATH_KEYS}
    lists["write"] = [path for path in lists["write"] if path.rstrip("/") not in access.create]
    writable = {path.rstrip("/") for path in lists["write"]}
    readable = writable | {path.rstrip("/") for path in access.read}
    trees = {path.rstrip("/") for path in access.look if path.endswith("/")}

    def keep(key: str, covering: set[str], also_itself: set[str]) -> None:
        bare = {path: path.rstrip("/").removesuffix(NEW_NAMES[1:]) for path in lists[key]}
        lists[key] = [
            path
            for path, name in bare.items()
            if name not in also_itself and (not name or not within(parent(name), covering))
        ]

    keep("write", writable, set())
    keep("create", writable, set())
    keep("read", readable, writable)
    keep("browse", readable | trees, readable | trees)
    keep("look", readable | trees, readable | set(access.browse))
    names = {"calls": sorted(access.calls), "ports": sorted(access.ports)}
    if access.environment is not None:
        names["environment"] = sorted(access.environment)
    return access.model_copy(update=lists | names)


def added_to(old: Access, new: Access) -> Access:
    """All that either allows. So where one sets no limit, there is none."""
    lists = [key for key, value in new if isinstance(value, list)]
    table = {key: [*(getattr(old, key) or []), *getattr(new, key)] for key in lists}
    table = {key: list(dict.fromkeys(values)) for key, values in table.items()}
    both = (old, new)
    unlimited: dict[str, object] = {}
    if any(not each.run and each.programs is not False for each in both):
        unlimited |= {"run": [], "read": [*table["read"], *table["run"]]}
    if any(each.network and not each.ports for each in both):
        unlimited["ports"] = []
    if not old.calls:
        unlimited["calls"] = []
    if old.environment is None:
        unlimited["environment"] = None
    flags = {
        "network": bool(old.network or old.ports or new.network),
        "programs": old.programs is not False or new.programs,
        "system_files": old.system_files,
        "working_folder": old.working_folder,
    }
    return new.model_copy(update={**table, **flags, **unlimited})
