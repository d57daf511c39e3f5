"""nginx with TLS: its speed while traced, beside native.

Bursts of 200 ms are too long to resolve 3% on a noisy machine. So both servers share one core and
are loaded at the same time, and each is judged by its replies for a second of its own CPU time.
"""

import os
import platform
import re
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from common import output_of, show

from compartbench.analysis.statistics import paired
from compartbench.tracing.recording import built_tracer
from compartbench.tracing.tally import parse_tally

ROUNDS = 20
CLIENT_CORE, SERVER_CORE = (str(core) for core in sorted(os.sched_getaffinity(0))[-2:])
CONFIGURATION = """
daemon off; master_process off; pid {port}.pid; events {{}}
http {{
  access_log off; keepalive_requests 1000000000;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
  uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen 127.0.0.1:{port} ssl; root .;
    ssl_certificate certificate.pem; ssl_certificate_key key.pem;
  }}
}}
"""


@contextmanager
def nginx(folder: Path, variables: dict[str, str]):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / f"{port}.conf").write_text(CONFIGURATION.format(port=port))
    given = [f"{name}={value}" for name, value in variables.items()]
    command = ["taskset", "-c", SERVER_CORE, "env", *given, "nginx", "-e", "stderr"]
    with subprocess.Popen([*command, "-p", folder, "-c", f"{port}.conf"]) as server:
        try:
            while server.poll() is None and not (folder / f"{port}.pid").exists():
                time.sleep(0.01)
            yield server.pid, port
        finally:
            server.terminate()


def cpu_time(process: int) -> int:
    return int(Path(f"/proc/{process}/schedstat").read_text().split()[0])


def speeds(folder: Path, settings: list[dict[str, str]]) -> list[float]:
    """Of one launch with each set of variables."""
    with ExitStack() as stack:
        servers = [stack.enter_context(nginx(folder, each)) for each in settings]
        before = [cpu_time(process) for process, _ in servers]
        wrk = ["taskset", "-c", CLIENT_CORE, "wrk", "-t1", "-c32", "-d3s"]
        clients = [
            subprocess.Popen([*wrk, f"https://127.0.0.1:{port}/file"], stdout=subprocess.PIPE)
            for _, port in servers
        ]
        said = [client.communicate()[0].decode() for client in clients]
        assert not any("Non-2xx" in text for text in said), said
        replies = [int(re.search(r"(\d+) requests in", text)[1]) for text in said]
        used = [cpu_time(each[0]) - start for each, start in zip(servers, before, strict=True)]
        return [count / nanoseconds for count, nanoseconds in zip(replies, used, strict=True)]


with tempfile.TemporaryDirectory() as name, built_tracer(platform.machine()) as tracer:
    folder, arena = Path(name), tracer.new_arena()
    (folder / "file").write_bytes(os.urandom(1024))
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    files = ["-keyout", folder / "key.pem", "-out", folder / "certificate.pem"]
    output_of("openssl", "req", "-x509", "-subj", "/CN=localhost", *key, *files)
    variables = tracer.launch([], {}, arena)[1]
    # Each goes first in half of the rounds.
    orders = [1, -1] * (ROUNDS // 2)
    native, traced = np.array([speeds(folder, [{}, variables][::way])[::way] for way in orders]).T
    counted = sum(n for key, n in parse_tally(tracer.tally("read", arena)).items() if "call" in key)

comparison = paired(traced, native)
low, high = comparison.interval
measured = f"{comparison.ratio:.1%} ({low:.1%} to {high:.1%}), with {counted:,} calls counted"
show("traced nginx over native", measured, "an interval above 97%", low >= 0.97 and counted > 0)
