"""What the benchmarks share. Each prints its figures beside their targets."""

import json
import subprocess
import sys

COMPARTBENCH = [sys.executable, "-m", "compartbench"]


def output_of(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def compartbench(*arguments: object) -> str:
    return output_of(*COMPARTBENCH, *arguments)


def report_json(*folders: object) -> dict:
    return json.loads(compartbench("report", *folders, "--format", "json"))


def cells_of(run: object) -> dict[tuple[str, str], dict]:
    """By mechanism and metric, for a run of one case."""
    return {(cell["mechanism"], cell["metric"]): cell for cell in report_json(run)["cells"]}


def show(what: str, measured: str, target: str, met: bool) -> None:
    print(f"{'met   ' if met else 'MISSED'} {what}: {measured} (target: {target})", flush=True)
