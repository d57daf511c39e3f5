"""The program's side of a wall, under AddressSanitizer, against a library that damages replies."""

import gzip
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from dropin.walls import PROGRAMS, compile_c, shell

from compartbench.access.library import LibraryAccess
from compartbench.building.bindings.dropin import recipes, stubs
from compartbench.building.bindings.dropin.tables import Placing
from compartbench.building.bindings.dropin.walls import find_library
from compartbench.interfaces.description import load_description
from compartbench.targets.base import LocalTarget
from compartbench.targets.workspace import NATIVE

SEEDS = 150
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-g"]
WRAPPED = "-Wl,--wrap=send_answer,--wrap=send_request,--wrap=receive_request"


def objects(folder, prefix, parts, flags):
    names = [f"{prefix}-{part}.o" for part in (*parts, *recipes.BOTH_SIDES)]
    for name, part in zip(names, (*parts, *recipes.BOTH_SIDES), strict=True):
        compile_c(folder, *flags, "-c", "-o", name, NATIVE / "dropin" / f"{part}.c")
    return names


def build(folder):
    flags = ["-fPIC", "-fvisibility=hidden", f"-I{NATIVE}/dropin"]
    with ThreadPoolExecutor() as pool:
        caller = pool.submit(objects, folder, "caller", recipes.CALLER, [*flags, *SANITIZE])
        host = objects(folder, "host", recipes.HOST, flags)
    sonames = []
    for name in ("libz", "libexpat"):
        description = replace(load_description(name), timeout=2)
        found = find_library(LocalTarget(), description)
        placing = Placing(found.path, f"{folder}/{name}-host", 0)
        (folder / "host.c").write_text(stubs.host_source(description, placing, LibraryAccess()))
        (folder / "wall.c").write_text(stubs.stand_in_source(description, placing, found.exports))
        (folder / "wall.map").write_text(stubs.version_script(found.exports))
        real = [WRAPPED, "-rdynamic", "-Wl,--no-as-needed", found.path]
        compile_c(folder, *flags, "-o", placing.host, "host.c", PROGRAMS / "liar.c", *host, *real)
        sonames.append(soname := found.exports.soname)
        shared = ["-shared", f"-Wl,-soname,{soname},--version-script=wall.map", "-o", soname]
        compile_c(folder, *flags, *SANITIZE, *shared, "wall.c", *caller.result())
    program = ["-o", "trusting", PROGRAMS / "trusting.c", *sonames, "-Wl,-rpath,$ORIGIN"]
    compile_c(folder, *SANITIZE, *program)


def test_no_reply_makes_the_program_touch_memory_that_it_should_not(tmp_path):
    build(tmp_path)
    (tmp_path / "text.gz").write_bytes(gzip.compress(b"one\ntwo and some more\n" * 3, mtime=0))
    options = {"ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1"}
    done = shell(f"./trusting 1 {SEEDS} text.gz", tmp_path, options)
    said = done.stderr.decode(errors="replace")
    assert done.returncode == 0, said[-4000:]
    # It is worth something only if many replies were refused, by many checks, and many were not.
    refusals = re.findall(r"(?m)^compartbench: \w+: \w+: (.*?)\. The call", said)
    assert len(refusals) > SEEDS / 2 and len(set(refusals)) >= 10
    assert int(done.stdout) > SEEDS / 2
