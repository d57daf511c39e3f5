"""compartbench's native figures beside wrk run by hand and `perf bench`, on the same cores."""

import os
import re
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from common import compartbench, output_of, show

from compartbench.results.run import open_run

TURNS = 21
CLIENT_CORE, CORE = sorted(os.sched_getaffinity(0))[-2:]
NGINX = shutil.which("nginx") or "/usr/sbin/nginx"
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {}
http {
  access_log off; sendfile on; keepalive_requests 1000000000;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t;
  scgi_temp_path t;
  ssl_certificate both.pem; ssl_certificate_key both.pem;
  server { listen 127.0.0.1:%d ssl; root .; }
}
"""


def number_in(pattern: str, text: str) -> float:
    return float(re.findall(pattern, text)[0])


def wrk_by_hand(folder: Path) -> float:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "nginx.conf").write_text(CONFIGURATION % port)
    command = ["taskset", "-c", str(CORE), NGINX, "-e", "stderr", "-p", folder, "-c", "nginx.conf"]
    with subprocess.Popen(command) as server:
        try:
            time.sleep(0.3)
            wrk = ["taskset", "-c", CLIENT_CORE, "wrk", "-t1", "-c50"]
            outputs = [output_of(*wrk, "-d1s", f"https://127.0.0.1:{port}/file") for _ in range(3)]
        finally:
            server.terminate()
    assert not any("Non-2xx" in text or "Socket errors" in text for text in outputs), outputs
    # The first is the warm-up.
    return statistics.mean(number_in(r"Requests/sec: +(\S+)", text) for text in outputs[1:])


def perf_bench(*arguments: object) -> float:
    """As many short samples as on our side, so that interruptions weigh the same on both."""
    texts = (output_of("taskset", "-c", CORE, "perf", "bench", *arguments) for _ in range(16))
    return 1000 * statistics.median(number_in(r"(\S+) usecs/op", text) for text in texts)


def ours(out: Path, experiment: str, metric: str, rounds: int, *params: str) -> float:
    """The median of `native` and its control, which is `native` again."""
    options = [word for param in params for word in ("--param", param)]
    compartbench(
        "run", "-m", "native", "-e", experiment, *options, "--rounds", rounds, "--out", out
    )
    values = [record.values[metric] for each in open_run(out).rounds() for record in each.records]
    shutil.rmtree(out)
    return statistics.median(values)


def main(folder: Path) -> None:
    (folder / "file").write_bytes(os.urandom(1024))
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "-"]
    (folder / "both.pem").write_text(output_of("openssl", "req", "-x509", "-subj", "/CN=x", *key))
    out = folder / "run"
    pairs = {
        "nginx, requests/s, against wrk by hand": (
            lambda: ours(out, "nginx", "throughput", 1, "duration=1s"),
            lambda: wrk_by_hand(folder),
        ),
        "getppid, ns, against perf bench syscall basic": (
            lambda: ours(out, "syscalls", "time", 8, "call=getppid", "iterations=4000"),
            lambda: perf_bench("syscall", "basic", "-l", 4_000),
        ),
        "pipe round trip, ns, against perf bench sched pipe": (
            lambda: ours(out, "pipe", "round_trip", 8, "size=4"),
            lambda: perf_bench("sched", "pipe", "-l", 3_000),
        ),
    }
    for what, (own, peer) in pairs.items():
        turns = [(own(), peer()) for _ in range(TURNS)]
        a, b = (statistics.median(side) for side in zip(*turns, strict=True))
        ratio = a / b
        show(what, f"{a:,.0f} and {b:,.0f}, ratio {ratio:.3f}", "0.9 to 1.1", abs(ratio - 1) <= 0.1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
