"""Finds and reads the TOML files that define mechanisms, workloads and studies."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    model_validator,
)

from compartbench.errors import InputError, unknown
from compartbench.units import parse_seconds, parse_share

PACKAGE = Path(__file__).parent
MAX_FILE_BYTES = 1 << 20
_SYSTEMS = ("Linux", "FreeBSD", "NetBSD", "OpenBSD", "Darwin")


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _printable(name: object) -> object:
    if isinstance(name, str) and not (0 < len(name) <= 80 and name.isprintable()):
        raise ValueError("a name has 1 to 80 printable characters")
    return name


def _as_uname_has_it(system: str) -> str:
    return next((name for name in _SYSTEMS if name.lower() == system.lower()), system)


Item = TypeVar("Item")
OneOrMore = Annotated[list[Item], BeforeValidator(_as_list)]
Name = Annotated[str, BeforeValidator(_printable)]
Systems = OneOrMore[Annotated[str, AfterValidator(_as_uname_has_it)]]
Seconds = Annotated[float, BeforeValidator(parse_seconds)]
Share = Annotated[float, BeforeValidator(parse_share)]


def _as_keyword(value: object, kind: object) -> object:
    """Where a key takes one of a few words, they match in any letter case."""
    if not isinstance(value, str):
        return value
    literals = [each for each in (kind, *get_args(kind)) if get_origin(each) is Literal]
    words = [word for each in literals for word in get_args(each)]
    return value.lower() if value not in words and value.lower() in words else value


class Definition(BaseModel):
    """A table in a user's file. Keys match in any letter case, and unknown ones are refused."""

    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        cleaned = {}
        for key, value in table.items():
            field = key.lower().replace("-", "_")
            if field not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
            if field in cleaned:
                raise ValueError(f"the key '{field}' is given twice")
            cleaned[field] = _as_keyword(value, cls.model_fields[field].annotation)
        return cleaned


Model = TypeVar("Model", bound=BaseModel)
# By pydantic's name for a fault. It speaks of Python's types, where a file has tables and text.
_OWN_WORDS = {
    "missing": "is missing",
    "greater_than": "must be more than {gt:.15g}",
    "greater_than_equal": "must be at least {ge:.15g}",
    "less_than": "must be less than {lt:.15g}",
    "less_than_equal": "must be at most {le:.15g}",
    "string_type": "must be text",
    "list_type": "must be a list",
    **dict.fromkeys(("dict_type", "model_type"), "must be a table"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "must be true or false"),
    **dict.fromkeys(("float_type", "float_parsing"), "must be a number"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "must be an integer"),
}


def describe(error: ValidationError) -> str:
    first = error.errors()[0]
    # Pydantic also names the branch of a union that it tried, which is no key.
    key = ".".join(str(part) for part in first["loc"] if "[" not in str(part))
    cause = first["msg"].removeprefix("Value error, ")
    if own := _OWN_WORDS.get(first["type"]):
        cause = own.format_map(first.get("ctx", {}))
    elif first["type"] != "value_error":
        cause = re.sub(r"^\w+ should", "must", cause).replace(" after validation", "")
    if first["type"] not in ("value_error", "missing", "json_invalid", "too_short", "too_long"):
        cause += f", not {repr(first['input'])[:60]}"
    return f"{key}: {cause}" if key else cause


def validate(model: type[Model], table: object, source: object) -> Model:
    try:
        return model.model_validate(table)
    except ValidationError as error:
        raise InputError(f"{source}: {describe(error)}") from None


def syntax_error(error: ValueError, text: str) -> str:
    """A parser's complaint with the line that it names, whose invisible characters then show."""
    found = re.search(r"line (\d+),? column (\d+)", str(error))
    lines = re.split(r"\r?\n", text)[int(found[1]) - 1 :] if found else []
    if not found or not lines or not lines[0]:
        return str(error)
    start = max(int(found[2]) - 40, 0)
    return f"{error}: {lines[0][start : start + 80]!r}"


def read_toml(path: Path) -> dict[str, Any]:
    text = ""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than the limit of 1 MiB")
        return tomllib.loads(text)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None
    except ValueError as error:
        raise InputError(f"{path}: not valid TOML: {syntax_error(error, text)}") from None


def merge_tables(base: dict[str, Any], change: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in change.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge_tables(base[key], value) if both_tables else value
    return merged


@dataclass(frozen=True)
class Catalogue:
    """The built-in definitions of one kind. A user's own are named by their path."""

    kind: str
    folder: Path
    file_in_folder: str | None = None
    ending: str = ".toml"

    def built_in(self) -> dict[str, Path]:
        pattern = f"*/{self.file_in_folder}" if self.file_in_folder else f"**/[!_]*{self.ending}"
        named = ((self.name_of(path), path) for path in self.folder.glob(pattern))
        # A further ending marks another kind of file, such as a study's layout.
        return dict(sorted((name, path) for name, path in named if "." not in name))

    def name_of(self, file: Path) -> str:
        if self.file_in_folder:
            return file.parent.name
        return file.name.removesuffix(self.ending) if file.name.endswith(self.ending) else file.stem

    def find(self, reference: str, base: Path = Path()) -> Path:
        built_in = self.built_in()
        if reference.lower() in built_in:
            return built_in[reference.lower()]
        path = base / reference
        try:
            if self.file_in_folder and path.is_dir():
                path /= self.file_in_folder
            if path.is_file():
                return path.resolve()
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot look for the {self.kind} '{reference[:80]}': {error}"
            ) from None
        if "/" in reference or reference.lower().endswith(".toml"):
            raise InputError(f"{path}: no such {self.kind} file")
        raise InputError(unknown(self.kind, reference, built_in))

    def pin(self, reference: str, base: Path = Path()) -> str:
        """A reference that means the same from any working directory."""
        path = self.find(reference, base)
        return self.name_of(path) if path in self.built_in().values() else str(path)
