"""On real OP-TEE with instruction-count time: two runs beside each other, and ours beside xtest."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import compartbench, output_of, report_json, show

from compartbench.targets.optee.image import cached_image
from compartbench.targets.optee.target import OpteeGuest

GUEST = "optee-qemu?clock=instructions"
BYTES = 16384
CALL = ("-e", "call", "--param", "call.size=0")
STORAGE = (
    "-e",
    "storage",
    f"--param=storage.size={BYTES}",
    "--param=chunk=1KiB",
    "--param=objects=1",
)


def medians(folder: Path, *options: str) -> dict[str, float]:
    compartbench(
        "run", "-m", "native,optee", "--target", GUEST, "--rounds", 5, "--out", folder, *options
    )
    return {
        c["metric"]: c["median"] for c in report_json(folder)["cells"] if c["mechanism"] == "optee"
    }


def xtest_write(folder: Path) -> float:
    client, program = cached_image().client, folder / "xtest_write"
    source = Path(__file__).with_name("xtest_write.c")
    output_of(
        OpteeGuest.cross_compiler,
        f"-I{client}/include",
        source,
        client / "lib/libteec.so",
        "-o",
        program,
    )
    script = f"cat >/tmp/peer && chmod +x /tmp/peer && for _ in 1 2 3; do /tmp/peer {BYTES}; done"
    with OpteeGuest(GUEST) as guest, guest.spawn(script) as process:
        milliseconds = process.communicate(program.read_bytes())[0].split()
    return sorted(map(float, milliseconds))[1] * 1e6


def main() -> None:
    cached_image()
    # The guests' clocks count instructions, so they may share the machine.
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(2) as pool:
        folder = Path(name)
        both = pool.submit(medians, folder / "both", *CALL, *STORAGE)
        alone = pool.submit(medians, folder / "alone", *CALL)
        peer = pool.submit(xtest_write, folder).result()
        first, second, ours = (
            both.result()["time"],
            alone.result()["time"],
            both.result()["overwrite"],
        )
    apart = abs(first / second - 1)
    calls = f"{first / 1e3:.2f} and {second / 1e3:.2f} µs, {apart:.2%} apart"
    show("an empty call in two boots", calls, "within 2%", apart <= 0.02)
    writes = f"{ours / 1e6:.1f} ms beside xtest's {peer / 1e6:.0f} ms, ratio {ours / peer:.3f}"
    show(
        "overwriting 16 KiB of secure storage in 1 KiB steps",
        writes,
        "within 15%",
        abs(ours / peer - 1) <= 0.15,
    )


if __name__ == "__main__":
    main()
