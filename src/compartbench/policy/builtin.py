"""CheriBSD's built-in policy, and how Linux's names relate to FreeBSD's."""

import re

from compartbench.definitions import PACKAGE

_HEADER = (PACKAGE / "native/tracer/builtin.h").read_text().replace("\\\n", "")


def _listed(macro: str) -> frozenset[str]:
    """The trampoline mechanisms compile the same lists in."""
    (definition,) = re.findall(rf"#define {macro} (.*)", _HEADER)
    return frozenset(definition.replace('"', " ").split())


COMPARTMENTS = {
    "[RTLD]": _listed("LINKER_LIBRARIES"),
    "[TCB]": _listed("TCB_LIBRARIES"),
    "[libunwind]": _listed("UNWINDER_LIBRARIES"),
}
TRUSTED = _listed("TRUSTED_SYMBOLS") | _listed("TRUSTED_GLIBC_SYMBOLS")

# These read their arguments and nothing else: no errno, locale, allocation or other state.
PURE = frozenset(
    """memcmp bcmp timingsafe_bcmp timingsafe_memcmp wmemcmp wmemchr wcslen wcsnlen wcscmp wcsncmp
    wcschr wcsrchr index rindex abs labs llabs imaxabs div ldiv lldiv ffs ffsl ffsll
    htonl htons ntohl ntohs fabs fabsf ceil ceilf floor floorf trunc truncf round roundf
    copysign copysignf fmin fminf fmax fmaxf""".split()  # noqa: SIM905
)

# Libraries that FreeBSD has under another name, or in more than one piece.
FREEBSD_STEMS = {
    "libstdc++": ("libc++", "libcxxrt"),
    "libtinfo": ("libtinfow",),
    "libncurses": ("libncursesw",),
}


def stem(library: str) -> str:
    """A name without its `.so` and version."""
    return re.split(r"\.so(?:\.|\Z)", library, maxsplit=1)[0]


def built_in_home(library: str) -> str | None:
    """CheriBSD's own traces name the compartment in place of the library."""
    if library in COMPARTMENTS:
        return library
    return next((name for name, stems in COMPARTMENTS.items() if stem(library) in stems), None)


def is_c_library(library: str) -> bool:
    return built_in_home(library) == "[TCB]" or stem(library) == "libm"
