"""Which of cloc's languages are a program's code, and which only build or describe it."""

import re
from typing import Literal

Sort = Literal["code", "build", "documents"]
_BUILD = """Ant, Bazel, Cake Build Script, CMake, Containerfile, Dockerfile, Gradle, InstallShield,
m4, make, Maven, Meson, MSBuild script, NAnt script, Nix, ProGuard, Qt Project, Starlark,
Visual Studio Module, Visual Studio Solution, Windows Module Definition, WiX include, WiX source"""
_DOCUMENTS = """AsciiDoc, CSON, CSV, diff, DITA, DTD, Gencat NLS, HTML, INI, JSON, JSON5, Markdown,
PlantUML, PO File, Properties, Qt Linguist, reStructuredText, Rmd, SQL Data, SVG, TeX, Text, TOML,
WiX string localization, XHTML, XML, XSD, YAML"""
_SORTS: dict[str, Sort] = {
    **dict.fromkeys(re.split(r",\s", _BUILD), "build"),
    **dict.fromkeys(re.split(r",\s", _DOCUMENTS), "documents"),
}
# Build files that are written in a general language, or in one for data.
_BUILD_FILE = re.compile(
    r"configure|config\.(guess|sub)|autogen\.sh|ltmain\.sh|install-sh|depcomp|setup\.py|wscript"
    r"|conanfile\.py|SCons(truct|cript)|Rakefile|build\.(rs|zig)|Makefile\.PL"
    r"|(Cargo|pyproject)\.toml|package\.json"
)


def sort_of(path: str, language: str) -> Sort:
    is_build_file = _BUILD_FILE.fullmatch(path.rpartition("/")[2])
    return "build" if is_build_file else _SORTS.get(language, "code")
