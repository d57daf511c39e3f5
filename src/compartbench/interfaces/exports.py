"""What a shared library offers to the linker: its name, symbols and versions."""

import io
from dataclasses import dataclass
from typing import Any

from compartbench.errors import InputError


@dataclass(frozen=True)
class Export:
    name: str
    is_function: bool
    address: int
    size: int
    version: str = ""
    # False for a version that is kept for old programs.
    is_default: bool = True


@dataclass(frozen=True)
class Exports:
    soname: str
    symbols: tuple[Export, ...]
    versions: tuple[str, ...]
    content: bytes

    def initial_bytes(self, symbol: Export) -> bytes:
        elf = _open(self.content)
        offset = next(elf.address_offsets(symbol.address, symbol.size), None)
        return bytes(symbol.size) if offset is None else self.content[offset:][: symbol.size]


def _open(content: bytes) -> Any:
    from elftools.elf.elffile import ELFFile

    return ELFFile(io.BytesIO(content))


def _read(content: bytes, file_name: str) -> Exports:
    elf = _open(content)
    sections = {section["sh_type"]: section for section in elf.iter_sections()}
    if elf.elfclass != 64 or not elf.little_endian:
        raise InputError(f"{file_name}: only 64-bit little-endian libraries can be walled")
    tags = sections["SHT_DYNAMIC"].iter_tags("DT_SONAME")
    soname = next((tag.soname for tag in tags), file_name.rpartition("/")[2])
    defined = sections["SHT_GNU_verdef"].iter_versions() if "SHT_GNU_verdef" in sections else ()
    versions = {v["vd_ndx"]: next(names).name for v, names in defined if not v["vd_flags"] & 1}
    marks = sections["SHT_GNU_versym"].data() if "SHT_GNU_versym" in sections else b""
    symbols = []
    for index, symbol in enumerate(sections["SHT_DYNSYM"].iter_symbols()):
        info, mark = symbol["st_info"], int.from_bytes(marks[2 * index : 2 * index + 2], "little")
        if isinstance(symbol["st_shndx"], int) and info["bind"] != "STB_LOCAL":
            # STT_LOOS is a function that a resolver picks.
            is_function = info["type"] in ("STT_FUNC", "STT_LOOS")
            place, version = (
                (symbol["st_value"], symbol["st_size"]),
                versions.get(mark & 0x7FFF, ""),
            )
            symbols.append(Export(symbol.name, is_function, *place, version, not mark & 0x8000))
    return Exports(soname, tuple(symbols), tuple(versions.values()), content)


def read_exports(content: bytes, file_name: str) -> Exports:
    from elftools.common.exceptions import ELFError

    try:
        return _read(content, file_name)
    except (ELFError, KeyError, ValueError, OverflowError, AssertionError):
        raise InputError(f"{file_name} is not a shared library") from None
