"""An empty call under library-mpk beside a bare pair of key switches, in one process.

It takes a target, such as ssh://HOST, for a machine with protection keys. With qemu://x86_64 it
shows only that it works.
"""

import re
import sys
import tempfile
from pathlib import Path

from common import cells_of, compartbench, output_of, show

from compartbench.results.run import open_run
from compartbench.targets.workspace import NATIVE


def gate_instructions(folder: Path) -> int:
    """From the entry to the return, for a function with at most two arguments."""
    (folder / "one.S").write_text('#include "gate.S"\ngate entry, function, 1, library, area\n')
    built = folder / "one.o"
    output_of("x86_64-linux-gnu-gcc", f"-I{NATIVE}/keys", "-c", "-o", built, folder / "one.S")
    listing = output_of(
        "x86_64-linux-gnu-objdump", "--disassemble=entry", "--no-show-raw-insn", built
    )
    return re.findall(r"^ +\w+:\t(\w+)", listing, re.MULTILINE).index("ret") + 1


def main() -> None:
    target = sys.argv[1] if sys.argv[1:] else "local"
    with tempfile.TemporaryDirectory() as name:
        print(f"The gate has {gate_instructions(Path(name))} instructions, two of them switches.")
        if target == "local" and "ospke" not in Path("/proc/cpuinfo").read_text().split():
            sys.exit("This processor has no protection keys, so there is no figure for hardware.")
        run, experiment = Path(name, "run"), Path(__file__).with_name("key_switch")
        options = ("-e", experiment, "--rounds", 20, "--target", target, "--out", run)
        compartbench("run", "-m", "library-mpk", *options)
        cells, is_emulated = cells_of(run), "emulated" in open_run(run).manifest.labels
    call, pair = (cells["library-mpk", metric]["median"] for metric in ("call", "pair"))
    figure = f"{call:.1f} ns beside {pair:.1f} ns, ratio {call / pair:.2f}"
    if is_emulated:
        sys.exit(f"Emulated, so this is no figure for hardware: {figure}")
    show("an empty call, and a bare pair of switches", figure, "within 1.5", call <= 1.5 * pair)


if __name__ == "__main__":
    main()
