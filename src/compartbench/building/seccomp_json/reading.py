"""Reads a seccomp profile as Docker, Podman and OCI runtimes write it."""

import errno
import json
import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from compartbench.definitions import MAX_FILE_BYTES, syntax_error, validate
from compartbench.errors import InputError, unknown

MOST_NAMES = 2000
# The kernel's return values, and libseccomp's numbers for comparisons.
ACTIONS = {
    "SCMP_ACT_KILL_PROCESS": 0x80000000,
    "SCMP_ACT_KILL_THREAD": 0,
    "SCMP_ACT_KILL": 0,
    "SCMP_ACT_TRAP": 0x00030000,
    "SCMP_ACT_ERRNO": 0x00050000,
    "SCMP_ACT_TRACE": 0x7FF00000,
    "SCMP_ACT_LOG": 0x7FFC0000,
    "SCMP_ACT_ALLOW": 0x7FFF0000,
}
_COMPARISONS = ("NE", "LT", "LE", "EQ", "GE", "GT", "MASKED_EQ")
OPERATORS = {f"SCMP_CMP_{name}": number for number, name in enumerate(_COMPARISONS, 1)}
# Go's names, which `includes` and `excludes` use.
_GO_ARCHES = {"x86_64": "amd64", "aarch64": "arm64"}


def _one_of(kind: str, known: dict[str, int]) -> AfterValidator:
    def check(name: str) -> str:
        if name.strip().upper() == "SCMP_ACT_NOTIFY":
            raise ValueError("SCMP_ACT_NOTIFY needs an agent that answers calls, and none is run")
        if name.strip().upper() not in known:
            raise ValueError(unknown(kind, name, map(str.lower, known)))
        return name.strip().upper()

    return AfterValidator(check)


def _error_number(given: object) -> object:
    """Podman may give an error by its name."""
    if not isinstance(given, str) or given.isdecimal():
        return given
    numbers = {name: number for number, name in errno.errorcode.items()}
    if given.upper() not in numbers:
        raise ValueError(f"'{given[:40]}' is no name of an error, such as EPERM")
    return numbers[given.upper()]


def _name(text: str) -> str:
    if not re.fullmatch(r"\w{1,64}", text.strip(), re.ASCII):
        raise ValueError(f"{text[:40]!r} is no name: use only letters a to z, digits and _")
    return text.strip().lower()


def _version(text: object) -> tuple[int, ...]:
    if not (found := re.match(r"(\d{1,4})\.(\d{1,4})", str(text))):
        raise ValueError(f"'{str(text)[:40]}' is no kernel version, such as 4.8")
    return int(found[1]), int(found[2])


Action = Annotated[str, _one_of("action", ACTIONS)]
Errno = Annotated[int, BeforeValidator(_error_number), Field(ge=0, le=4094)]
Word = Annotated[int, Field(ge=0, lt=2**64)]
Text = Annotated[str, AfterValidator(_name)]


class _Object(BaseModel):
    """As in Go, keys match in any letter case and null is no value. A mistyped key is refused."""

    model_config = ConfigDict(alias_generator=to_camel)
    comment: Any = None

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError("this must be an object, in braces")
        fields = {key.lower(): key for key in map(to_camel, cls.model_fields)}
        for key in (key for key in given if key.lower() not in fields):
            raise ValueError(unknown("key", key, fields.values()))
        return {fields[key.lower()]: v for key, v in given.items() if v is not None and v != ""}


class ArgumentRule(_Object):
    index: Annotated[int, Field(ge=0, le=5)] = 0
    value: Word = 0
    value_two: Word = 0
    op: Annotated[str, _one_of("comparison", OPERATORS)]


class Condition(_Object):
    arches: list[Text] = []
    caps: list[Text] = []
    min_kernel: Annotated[tuple[int, ...], BeforeValidator(_version)] = ()


class Rule(_Object):
    names: list[Text] = []
    name: Text | None = None
    action: Action
    errno_ret: Errno | None = None
    errno: Errno | None = None
    args: Annotated[list[ArgumentRule], Field(max_length=32)] = []
    includes: Condition = Condition()
    excludes: Condition = Condition()

    @model_validator(mode="after")
    def _names_a_call(self) -> Self:
        if self.name and self.names:
            raise ValueError("give 'name' or 'names', not both")
        if not self.model_fields_set & {"name", "names"}:
            raise ValueError("a rule needs 'names'")
        return self

    @property
    def calls(self) -> list[str]:
        return [self.name] if self.name else self.names

    def applies(self, arch: str, release: str) -> bool:
        """As in a container that has no capabilities."""
        names, kernel = {arch, _GO_ARCHES.get(arch, arch)}, _version(release)
        wanted, unwanted = self.includes, self.excludes
        if wanted.caps or kernel < wanted.min_kernel or names & set(unwanted.arches):
            return False
        if unwanted.min_kernel and kernel >= unwanted.min_kernel:
            return False
        return not wanted.arches or bool(names & set(wanted.arches))


class Family(_Object):
    architecture: Text
    sub_architectures: list[Text] = []


class SeccompProfile(_Object):
    default_action: Action
    default_errno_ret: Errno | None = None
    default_errno: Errno | None = None
    architectures: list[Text] = []
    arch_map: list[Family] = []
    syscalls: list[Rule] = []
    # These change no verdict on a call.
    flags: list[str] = []
    listener_path: str = ""
    listener_metadata: str = ""

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if sum(len(rule.calls) * max(1, len(rule.args)) for rule in self.syscalls) > MOST_NAMES:
            raise ValueError(f"more than the limit of {MOST_NAMES:,} calls and conditions")
        return self

    def arches(self, own: str) -> list[str]:
        """libseccomp's names for those whose calls the rules cover, `own` first."""
        families = [each for each in self.arch_map if each.architecture == f"scmp_arch_{own}"]
        listed = self.architectures + [sub for each in families for sub in each.sub_architectures]
        return list(dict.fromkeys([own, *(name.removeprefix("scmp_arch_") for name in listed)]))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    seen: set[str] = set()
    for key, _ in pairs:
        if key.lower() in seen:
            raise ValueError(f"the key '{key[:40]}' is given twice")
        seen.add(key.lower())
    return dict(pairs)


def read_profile(path: Path) -> SeccompProfile:
    """The file may also be a whole OCI config.json."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than the limit of 1 MiB")
        if not content.strip():
            raise InputError(f"{path}: the file is empty")
        table = json.loads(content, object_pairs_hook=_without_repeats)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: not valid JSON: {syntax_error(error, error.doc)}") from None
    except ValueError as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None
    match table:
        case {"linux": {"seccomp": dict() as table}}:
            pass
        case {"ociVersion": _}:
            raise InputError(f"{path}: this OCI configuration has no linux.seccomp")
    return validate(SeccompProfile, table, path)
