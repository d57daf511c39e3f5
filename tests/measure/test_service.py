"""A user's own HTTP server, under --serve."""

import socket

import pytest
from measuring import measure
from support import need, processes_naming

from compartbench.errors import InputError, MeasurementError
from compartbench.experiments.service import parse_address

# It frames its replies in each of the three ways in turn, and is unready at first.
SERVER = r"""
import itertools, socketserver, sys, time
try:
    page = open("../page", "rb").read()
except OSError:
    page = b"no page"
replies = itertools.chain([b"HTTP/1.1 503 Wait\r\nContent-Length: 0\r\n\r\n"], itertools.cycle([
    b"HTTP/1.1 200 OK\r\nCONTENT-LENGTH: %d\r\n\r\n%s" % (len(page), page),
    b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n"
    % (page[:1], len(page) - 1, page[1:]),
    b"HTTP/1.0 200 OK\r\n\r\n" + page,
]))
class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        for line in self.rfile:
            if line == b"\r\n":
                time.sleep(0.002)
                self.wfile.write(reply := next(replies))
                if reply.startswith(b"HTTP/1.0"):
                    return
socketserver.TCPServer.allow_reuse_address = True
time.sleep(0.05)
socketserver.ThreadingTCPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as own:
        yield own


def serve(folder, port, command, mechanisms="native", **options):
    options |= {"serve": f"http://127.0.0.1:{port}/", "params": "duration=100ms,warm_up=0"}
    return measure(folder, mechanisms=mechanisms, command=command, **options)


def test_a_server_is_measured_and_its_replies_are_compared(tmp_path, monkeypatch, listener):
    need("strace")
    port = listener.getsockname()[1]
    listener.close()
    (tmp_path / "page").write_text("the page")
    (tmp_path / "site").mkdir()
    (tmp_path / "site/server.py").write_text(SERVER)
    monkeypatch.chdir(tmp_path / "site")
    command = ["/usr/bin/python3", "-IS", "server.py", str(port)]
    found = serve(tmp_path, port, command, "native,seccomp,landlock")
    cells = {(cell.mechanism, cell.metric): cell for cell in found.cells}
    value = {metric: c.median for (name, metric), c in cells.items() if name == "seccomp"}
    assert 2e6 <= value["latency_median"] <= value["latency_p99"]
    assert 0 < value["throughput"] <= 4 / 0.002
    assert value["start"] >= 50e6
    assert value["memory"] > 2 << 20
    assert value["errors"] == 0
    assert cells["seccomp", "throughput"].same_work
    assert [each.what for each in cells["landlock", "throughput"].differences] == [
        f"it could not read {tmp_path}/page",
        "its reply has 'no page' in place of 'the page' in line 1",
    ]
    assert (found.manifest.access["ports"], found.manifest.access["network"]) == ([port], True)
    assert not processes_naming(f"server.py {port}")


def test_a_port_in_use_is_never_loaded_and_a_dead_server_says_why(tmp_path, listener):
    port, command = listener.getsockname()[1], ["sh", "-c", "echo no database >&2; exit 4"]
    with pytest.raises(MeasurementError, match=f"port {port} is busy"):
        serve(tmp_path / "busy", port, command)
    listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        listener.accept()
    listener.close()
    record, _ = serve(tmp_path, port, command).failures[0]
    assert record.detail == "the server ended before its first reply: exit status 4: no database"


def test_a_server_at_another_address_ends_the_run_at_once(tmp_path, listener):
    need("strace")
    port = listener.getsockname()[1]
    listener.close()
    code = "import _socket, time; _socket.socket().bind(('127.0.0.1', 0)); time.sleep(60)"
    with pytest.raises(MeasurementError, match=r"nothing answers.*listens on 127.0.0.1:0"):
        serve(tmp_path, port, ["/usr/bin/python3", "-IS", "-c", code], timeout="6s")


def test_an_address_is_read_as_people_type_it():
    address = parse_address(" LOCALHOST:8080/a b?q=é#part ")
    assert (address.hosts, address.port) == (("127.0.0.1", "::1"), 8080)
    assert address.request.startswith("GET /a%20b?q=%C3%A9 HTTP/1.1\r\n")
    assert parse_address("HTTP://[::1]").port == 80


@pytest.mark.parametrize(
    ("url", "problem"),
    [
        ("http://server.invalid/", "only loopback"),
        ("http://192.0.2.1/", "only loopback"),
        ("", "only loopback"),
        ("https://127.0.0.1/", "only plain http"),
        ("http://me@127.0.0.1/", "no user name"),
        ("http://127.0.0.1:99999/", "such as"),
        ("http://127.0.0.1/" + "a" * 9000, "at most"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_address_is_refused(url, problem):
    with pytest.raises(InputError, match=problem):
        parse_address(url)
