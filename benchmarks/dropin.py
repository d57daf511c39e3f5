"""The drop-in wall beside native: streaming, git gc, expat, an empty call, and a launch.

`dropin.py ROUNDS [PART...]` runs a smaller or a single part.
"""

import random
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from common import compartbench, output_of, report_json, show

SLEEPING, SPINNING = "library-process", "library-process-spin"
PROGRAM = Path(__file__).with_name("dropin_callers.c")


@cache
def words(count: int, seed: int = 1) -> list[str]:
    chance = random.Random(seed)
    known = [
        "".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 9))) for _ in range(3000)
    ]
    return chance.choices(known, [1 / (rank + 1) for rank in range(len(known))], k=count)


def measure(out: Path, rounds: int, library: str, *command: object) -> dict:
    walls = ["-m", f"native,{SLEEPING},{SPINNING}", "--isolate", library, "-p", "library-crash"]
    compartbench("run", *walls, "--rounds", rounds, "--out", out, *command)
    return report_json(out)


def costs(what: str, report: dict, most: float | None = None) -> None:
    for wall in report["walls"]:
        measured, predicted = wall["measured_overhead"], wall["predicted_overhead"]
        (use,), name = wall["libraries"], f"{what} under {wall['mechanism']}"
        figure = f"{measured:+.1%}, for {use['calls'] + use['callbacks']:,} crossings"
        target = f"within {most:.0%}" if most else "as measured"
        show(name, figure, target, not most or measured <= most)
        if measured > 0.05:
            figure = f"{predicted:+.1%}, {predicted / measured:.2f} of the measured cost"
            show("  its prediction", figure, "0.75 to 1.25", abs(predicted / measured - 1) <= 0.25)


def streaming(folder: Path, rounds: int) -> None:
    (folder / "text").write_text(" ".join(words(800_000)))
    command = ["--", folder / "callers", "deflate", folder / "text"]
    costs("deflate in 64 KiB calls", measure(folder / "deflate", rounds, "libz", *command), 0.05)


def git(folder: Path, rounds: int) -> None:
    repository, commits = folder / "repository", []
    output_of("git", "init", "-q", repository)
    for number in range(400):
        commits.append("commit refs/heads/main\ncommitter A <a@example.org> 1 +0000\ndata 0\n")
        for file in range(number, number + 3):
            text = " ".join(words(600, file % 40)) + str(number)
            commits.append(f"M 644 inline file{file % 40}\ndata {len(text)}\n{text}\n")
    importing = ["git", "-C", str(repository), "fast-import", "--quiet"]
    subprocess.run(importing, input="".join(commits), text=True, check=True)
    fresh = f"rm -rf {folder}/copy && cp -r {repository} {folder}/copy"
    command = ["git", "-C", folder / "copy", "-c", "pack.threads=1", "gc", "-q", "--aggressive"]
    costs("git gc", measure(folder / "git", rounds, "libz", "--prepare", fresh, "--", *command))


def expat(folder: Path, rounds: int) -> None:
    items = "".join(f'<item id="{n}">{word}</item>' for n, word in enumerate(words(2000)))
    (folder / "items.xml").write_text(f"<items>{items}</items>")
    command = ["--", folder / "callers", "parse", folder / "items.xml"]
    costs("expat with callbacks", measure(folder / "expat", rounds, "libexpat", *command))


def empty_call(folder: Path, rounds: int) -> None:
    """Beside the same mechanism without its [drop_in] table, which --isolate leaves as it is."""
    from compartbench.definitions import PACKAGE

    own = (PACKAGE / "mechanisms" / f"{SLEEPING}.toml").read_text().partition("[drop_in]")[0]
    (folder / "sleeping.toml").write_text(own.replace("../native", f"{PACKAGE}/native"))
    own = (PACKAGE / "mechanisms" / f"{SPINNING}.toml").read_text().partition("[drop_in]")[0]
    (folder / "built-in.toml").write_text(own.replace(f'"{SLEEPING}"', '"sleeping.toml"'))
    walls = ["-m", f"native,{folder}/built-in.toml,{SPINNING}", "--isolate", "libz"]
    call = ["-e", "call", "--param", "size=0", "--rounds", rounds]
    compartbench("run", *walls, *call, "--out", folder / "call")
    times = {cell["mechanism"]: cell["median"] for cell in report_json(folder / "call")["cells"]}
    ratio = times[SPINNING] / times["built-in"]
    figure = f"{ratio:.2f} ({times[SPINNING]:.0f} ns against {times['built-in']:.0f} ns)"
    show(f"an empty call, over one under plain {SPINNING}", figure, "at most 1.5", ratio <= 1.5)


def launch(folder: Path, rounds: int) -> None:
    report = measure(folder / "launch", 3 * rounds, "libz", "--", folder / "callers", "once", "-")
    times = {c["mechanism"]: c["median"] for c in report["cells"] if c["metric"] == "wall"}
    for name in (SLEEPING, SPINNING):
        added = (times[name] - times["native"]) / 1e6
        show(f"added to a launch under {name}", f"{added:.2f} ms", "at most 5 ms", added <= 5)


def main() -> None:
    rounds = int(sys.argv[1]) if sys.argv[1:] else 12
    with tempfile.TemporaryDirectory() as name:
        output_of("cc", "-O2", "-o", Path(name, "callers"), PROGRAM, "-lz", "-lexpat")
        for part in (streaming, git, expat, empty_call, launch):
            if not sys.argv[2:] or part.__name__ in sys.argv[2:]:
                part(Path(name), rounds)


if __name__ == "__main__":
    main()
