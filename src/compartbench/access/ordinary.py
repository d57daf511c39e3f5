"""What ordinary programs expect to find, and what holds no secret."""

import os
import re
import resource

from compartbench.environment import callers_environment
from compartbench.targets.opened import OpenTarget
from compartbench.targets.tools import ask

# Shell patterns. Each is a mount in a namespace, and adds to its launch, so the list is short.
ORDINARY_PATHS = (
    *("/etc/fonts", "/var/cache/fontconfig", "/etc/mime.types", "/etc/magic", "/etc/papersize"),
    *("/etc/locale.alias", "/etc/timezone", "/etc/host.conf", "/etc/gai.conf", "/etc/gitconfig"),
    *("/etc/java*", "/etc/ImageMagick*", "/etc/python3.*", "/etc/perl", "/etc/crypto-policies"),
    *("/etc/selinux/config", "/sys/devices/system", "/sys/kernel/mm"),
)
_PUBLIC = f"find -H {' '.join(ORDINARY_PATHS)} -prune -perm -004 2> /dev/null; true"

# Settings of the C library and of common runtimes. A container gets no other variable unasked.
_SETTINGS = re.compile(
    r"LANGUAGE|LC_[A-Z]+|TZ|TERM|COLUMNS|LINES|NO_COLOR|USER|LOGNAME|SOURCE_DATE_EPOCH"
    r"|LD_PRELOAD|LD_LIBRARY_PATH|GLIBC_TUNABLES|MALLOC_[A-Z_]+|[A-Z]+_NUM_THREADS"
    r"|PYTHON(PATH|HOME|HASHSEED|UNBUFFERED|DONTWRITEBYTECODE|UTF8|OPTIMIZE|MALLOC)|VIRTUAL_ENV"
    r"|JAVA_HOME|CLASSPATH|NODE_(ENV|PATH|EXTRA_CA_CERTS)|GO(MAXPROCS|GC|MEMLIMIT)|PERL5LIB"
    r"|RUST_BACKTRACE|SSL_CERT_(FILE|DIR)|[A-Z]+_CA_BUNDLE"
)


def ordinary_paths(target: OpenTarget) -> list[str]:
    """Those that exist there, and that every user may read."""
    return ask(target.workspace, "/", _PUBLIC) or []


def callers_variables(target: OpenTarget) -> dict[str, str]:
    """As far as we know them: of a remote target, only the few that its survey asked for."""
    return {**({} if target.is_remote else callers_environment()), **target.host.environment}


def callers_limits(target: OpenTarget) -> dict[str, tuple[int, int]]:
    """Those that a container runtime would otherwise replace. No limit is the largest number."""
    names = () if target.is_remote else ("RLIMIT_NOFILE", "RLIMIT_STACK", "RLIMIT_NPROC")
    found = {name: resource.getrlimit(getattr(resource, name)) for name in names}
    return {name: (soft % 2**64, hard % 2**64) for name, (soft, hard) in found.items()}


def is_setting(name: str) -> bool:
    return bool(_SETTINGS.fullmatch(name))


def loader_paths(target: OpenTarget) -> list[str]:
    """The libraries that the caller preloads, and the folders in which it has them found."""
    variables = callers_variables(target)
    preloaded = re.split("[: ]", variables.get("LD_PRELOAD", ""))
    named = (*preloaded, *variables.get("LD_LIBRARY_PATH", "").split(":"))
    home = variables.get("HOME")
    paths = (os.path.normpath(path) for path in named if path.startswith("/"))
    return [path for path in paths if path != home and os.access(path, os.F_OK)]
