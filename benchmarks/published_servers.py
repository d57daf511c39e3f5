"""Crossings for each gRPC message, and the loss under `trampoline-syscall`, beside the figures of
Jenkinson, Mazzinghi and Watson (2024). There is no target: docs/web-services.md says why not."""

import re
import subprocess
import tempfile
from pathlib import Path

from common import COMPARTBENCH, compartbench, report_json

# With the default policy and with the custom one.
PUBLISHED_CROSSINGS = {"plain": (450, 350), "tls": (750, 600)}
# Requests a second with memory safety alone, and with a system call on each transition.
PUBLISHED_RATES = {"nginx": (33_450, 20_237), "plain": (45_342, 15_567), "tls": (31_175, 8_396)}


def crossings(folder: Path, security: str) -> None:
    params = ["--param", f"security={security}", "--param", "duration=1s"]
    compartbench("trace", "-e", "grpc", *params, "--out", folder)
    done = subprocess.run([*COMPARTBENCH, "policy", folder], capture_output=True, check=True)
    row = r"^(no policy|default|proposal) +\d+ +[\d,]+ +([\d.,]+)"
    ours = dict(re.findall(row, done.stderr.decode(), re.MULTILINE))
    default, custom = PUBLISHED_CROSSINGS[security]
    print(
        f"gRPC {security}, crossings a message: {ours['no policy']} with no policy, "
        f"{ours['default']} with the default one (published: about {default}), "
        f"{ours['proposal']} with the proposal (published custom policy: about {custom})",
        flush=True,
    )


def losses(folder: Path) -> None:
    params = ["nginx.duration=2s", "nginx.warm_up=0", "grpc.duration=1s", "grpc.warm_up=0"]
    options = [word for param in params for word in ("--param", param)]
    study = ["-m", "native,trampoline-syscall", "-e", "nginx,grpc", "--rounds", 3]
    compartbench("run", *study, *options, "--out", folder)
    for cell in report_json(folder)["cells"]:
        if (cell["metric"], cell["mechanism"]) == ("throughput", "trampoline-syscall"):
            case = cell["params"].get("security", "nginx")
            before, after = PUBLISHED_RATES[case]
            low, high = cell["ratio_ci"]
            print(
                f"{'nginx' if case == 'nginx' else f'gRPC {case}'}, throughput lost: "
                f"{1 - cell['ratio']:.0%} ({1 - high:.0%} to {1 - low:.0%}) "
                f"(published: {1 - after / before:.0%})"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for security in PUBLISHED_CROSSINGS:
            crossings(Path(name, security), security)
        losses(Path(name, "losses"))
