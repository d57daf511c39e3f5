"""Reads the arguments of one system call, as strace prints them."""

import codecs
import os
import re
from collections.abc import Iterator

from compartbench.observing.model import Act, Use

_TEXT = r'"((?:[^"\\]|\\.)*)"'
# A path, perhaps after the descriptor of the folder that it is relative to.
_PATH = re.compile(rf"(?:(?:AT_FDCWD|\d+)<([^>]*)>(?:\(deleted\))?, )?{_TEXT}")
_PORT = re.compile(r'sin6?_port=htons\((\d+)\).*?"([^"]*)"')
_UNIX = re.compile(rf"sun_path=(@?){_TEXT}")
_OWN_PROCESS = re.compile(r"^/proc/(?:\d+|self|thread-self)(?:/task/\d+)?(?=/|$)")

_AT_LINKS = ("lstat", "lstat64", "readlink", "readlinkat", "lgetxattr", "llistxattr")
_OPENS = ("open", "openat", "openat2")
# What is done to each path in the arguments. Any other call with a path only looks at it.
_ACTS: dict[str, tuple[Act | None, ...]] = {
    name: acts
    for names, acts in {
        "execve execveat": (Act.RUN,),
        "creat": (Act.CREATE,),
        "mkdir mkdirat mknod mknodat": (Act.MAKE,),
        "unlink unlinkat rmdir": (Act.REMOVE,),
        "rename renameat renameat2": (Act.REMOVE, Act.MAKE),
        "link linkat": (Act.READ, Act.MAKE),
        "symlink symlinkat": (None, Act.MAKE),
        "truncate chmod fchmodat fchmodat2 chown lchown fchownat": (Act.WRITE,),
        "utime utimes utimensat futimesat": (Act.WRITE,),
        "setxattr lsetxattr removexattr lremovexattr": (Act.WRITE,),
        "inotify_add_watch": (Act.LIST,),
        "getcwd": (),
    }.items()
    for name in names.split()
}
PATH_CALLS = frozenset({*_OPENS, *_ACTS})
_ADDRESSED = {"bind": Act.BIND} | dict.fromkeys(
    ("connect", "sendto", "sendmsg", "sendmmsg"), Act.CONNECT
)


def unescape(text: str) -> str:
    if "\\" not in text:
        return text
    return os.fsdecode(codecs.decode(text, "unicode_escape").encode("latin-1"))


def absolute(folder: str, path: str) -> str:
    """`..` stays, since only the file system knows where it leads after a link."""
    whole = path if path.startswith("/") else f"{folder}/{path}"
    whole = "/" + "/".join(part for part in whole.split("/") if part not in ("", "."))
    return _OWN_PROCESS.sub("/proc/self", whole)


def _opened(flags: str) -> list[Act]:
    if "O_PATH" in flags:
        return [Act.LOOK]
    if "O_DIRECTORY" in flags and "O_TMPFILE" not in flags:
        return [Act.LIST]
    acts = [] if "O_WRONLY" in flags else [Act.READ]
    if "O_TMPFILE" in flags or ("O_CREAT" in flags and "O_EXCL" in flags):
        return [Act.MAKE, *acts]
    if "O_CREAT" in flags:
        return [Act.CREATE, *acts]
    return acts if "O_RDONLY" in flags and "O_TRUNC" not in flags else [Act.WRITE, *acts]


def _address(arguments: str, folder: str) -> str | None:
    if found := _PORT.search(arguments):
        host = f"[{found[2]}]" if ":" in found[2] else found[2]
        return f"{host}:{found[1]}"
    if found := _UNIX.search(arguments):
        name = unescape(found[2])
        return f"@{name}" if found[1] else absolute(folder, name)
    return None


def uses_of(call: str, arguments: str, folder: str) -> Iterator[Use]:
    """`folder` is the caller's working directory."""
    if call == "socket":
        yield Use(Act.SOCKET, " ".join(re.findall(r"\w+", arguments)[:2]))
    elif "sa_family=" in arguments:
        if call in _ADDRESSED and (address := _address(arguments, folder)):
            yield Use(_ADDRESSED[call], address)
    elif '"' in arguments:
        for act, found in zip(
            _ACTS.get(call, (Act.LOOK,)), _PATH.finditer(arguments), strict=False
        ):
            # An empty path stands for a descriptor, which was seen when it was opened.
            if not act or not found[2]:
                continue
            path = absolute(unescape(found[1]) if found[1] else folder, unescape(found[2]))
            flags = arguments[found.end() :] if call in _OPENS else ""
            if "O_TMPFILE" in flags:
                path += "/(unnamed)"
            for each in _opened(flags) if flags else [act]:
                yield Use(each, path)
                if each is Act.LOOK and (call in _AT_LINKS or "NOFOLLOW" in arguments):
                    yield Use(Act.LOOK_AT_LINK, path)
