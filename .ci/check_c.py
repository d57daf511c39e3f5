"""Compiles each C and C++ file with warnings as errors, and checks it with clang-tidy.

A folder's compile_flags.txt adds flags, one to a line. What needs OP-TEE's headers is checked by
tests/targets/optee/test_guest.py, which has them.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compartbench.experiments.model import Library, read_workload
from compartbench.interfaces.functions import header

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = (ROOT / "src", ROOT / "examples", ROOT / "benchmarks")
HARNESS = ROOT / "src/compartbench/native/harness"
# The analyzer spends its whole allowance on each function with many paths. This is a third of
# the usual one.
PATH_LIMIT = ("-Xclang", "-analyzer-config", "-Xclang", "max-nodes=75000")


def write_headers(scratch: Path) -> dict[Path, Path]:
    """Generates each workload's libNAME.h. Gives the folder of headers for each source folder."""
    headers: dict[Path, Path] = {}
    for path in (path for folder in FOLDERS for path in sorted(folder.rglob("*.toml"))):
        table = read_workload(path) if "mechanisms" not in path.parts else {}
        for name, fields in table.get("libraries", {}).items():
            parts = [*table.get("roles", {}).values(), fields]
            sources = [table["folder"] / file for part in parts for file in part.get("sources", [])]
            for folder in {table["folder"], *(source.resolve().parent for source in sources)}:
                own = headers.setdefault(folder, scratch / str(len(headers)))
                own.mkdir(exist_ok=True)
                # Workloads that share a source may each describe a part of its library.
                with (own / f"lib{name}.h").open("a") as file:
                    file.write(header(Library(**fields).interface))
    return headers


def check(source: Path, headers: dict[Path, Path]) -> str:
    is_c, extra = source.suffix == ".c", source.with_name("compile_flags.txt")
    flags = ["-std=gnu11" if is_c else "-std=c++17", "-Wall", "-Wextra", "-Werror", f"-I{HARNESS}"]
    flags += [f"-I{headers[source.parent]}"] if source.parent in headers else []
    flags += os.path.expandvars(extra.read_text()).split() if extra.exists() else []
    commands = [["cc" if is_c else "c++", "-O2", "-c", "-o", os.devnull, source, *flags]]
    commands += [["clang-tidy", "--quiet", source, "--", *flags, *PATH_LIMIT]] * is_c
    results = [
        subprocess.run(c, cwd=source.parent, capture_output=True, text=True) for c in commands
    ]
    return "".join(result.stdout + result.stderr for result in results if result.returncode)


def needs_optee(source: Path) -> bool:
    return source.parent.name == "optee" or source.name == "xtest_write.c"


def main() -> int:
    named = [Path(argument).resolve() for argument in sys.argv[1:]]
    found = (path for folder in FOLDERS for path in sorted(folder.rglob("*")))
    sources = named or [path for path in found if path.suffix in (".c", ".cc")]
    sources = [path for path in sources if not needs_optee(path)]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        headers = write_headers(Path(scratch))
        complaints = list(filter(None, pool.map(lambda source: check(source, headers), sources)))
    print(*complaints, f"{len(complaints)} of {len(sources)} files have faults", sep="\n")
    return bool(complaints)


if __name__ == "__main__":
    sys.exit(main())
