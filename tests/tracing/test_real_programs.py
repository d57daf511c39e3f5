"""Debian's programs run traced, and give the same results."""

import subprocess
from pathlib import Path

import pytest
from support import cli, lacking, need

from compartbench.policy.constraints import Constraints
from compartbench.policy.grammar import parse
from compartbench.policy.proposal import propose
from compartbench.results.crossings import read_trace
from compartbench.tracing.recording import record

PYTHON = "import hashlib, ssl, zlib; print(hashlib.sha256(zlib.compress(b'x' * 999)).hexdigest())"
GIT = """cd "$(mktemp -d -p "$0")" && git init -q && seq 5000 > a && git add a &&
export GIT_AUTHOR_DATE='1000000000 +0000' GIT_COMMITTER_DATE='1000000000 +0000' &&
git -c user.name=a -c user.email=a@example.org commit -qm one && git gc -q && git log --stat"""


def same_when_traced(native, capfd, *argv):
    plain = subprocess.run(argv, capture_output=True, text=True, check=True).stdout
    capfd.readouterr()
    trace, status = record(native.tracer, argv)
    assert (status, capfd.readouterr().out) == (0, plain)
    assert [caution.code for caution in trace.cautions()] == ["unseen-pointers"]
    return trace


def pairs(trace):
    return {(call.caller.split(".")[0], call.callee.split(".")[0]) for call in trace.calls}


def groups(policy):
    return [{name.split(".")[0] for name in each.libraries} for each in policy.compartments]


def test_git(native, capfd, tmp_path):
    need("git")
    assert ("/git", "libz") in pairs(
        same_when_traced(native, capfd, "sh", "-c", GIT, str(tmp_path))
    )


def test_python(native, capfd):
    need("/usr/bin/python3")
    trace = same_when_traced(native, capfd, "/usr/bin/python3", "-c", PYTHON)
    assert {("_hashlib", "libcrypto"), ("_ssl", "/python3")} <= pairs(trace)


def test_curl_and_its_kerberos_family(native, capfd):
    need("curl", "dpkg-query")
    trace = same_when_traced(native, capfd, "curl", "-qs", Path(__file__).as_uri())
    assert ("/curl", "libcurl") in pairs(trace)
    found = groups(propose(trace, Constraints()).policy)
    assert {"libgssapi_krb5", "libk5crypto", "libkrb5", "libkrb5support"} in found


def traced_server(name, folder, load="connections=4"):
    """The experiment checks the server's replies, and fails if one is wrong."""
    done = cli(
        "trace",
        "--out",
        folder,
        "-e",
        name,
        "--param",
        f"{load},duration=1s,warm_up=0s",
        status=None,
    )
    if "not installed" in done.stderr:
        lacking(done.stderr)
    assert done.returncode == 0, done.stderr
    trace = read_trace(folder)
    assert trace.units > 10
    assert "per request" in done.stderr
    assert [caution.code for caution in trace.cautions()] == ["unseen-pointers"]
    return trace


def test_nginx_counts_its_workers_and_leaves_its_start_out(tmp_path):
    trace = traced_server("nginx", tmp_path)
    calls = {call.symbol: call.calls for call in trace.calls if call.caller == "/nginx"}
    assert "SSL_CTX_new" not in calls
    # One for each reply, of which some were on their way when the load ended.
    assert trace.units <= calls["SSL_write"] <= trace.units + 20


@pytest.mark.parametrize(
    ("name", "program"), [("redis", "/redis-server"), ("postgres", "/postgres")]
)
def test_other_servers(tmp_path, name, program):
    trace = traced_server(name, tmp_path)
    assert sum(call.calls for call in trace.calls if call.caller == program) > trace.units


def test_the_proposal_for_grpc_finds_the_published_groups(tmp_path):
    trace = traced_server("grpc", tmp_path, "channels=1,outstanding=1")
    done = cli("policy", tmp_path)
    found = groups(parse(done.stdout.encode()))
    abseil = {name.split(".")[0] for name in trace.names if name.startswith("libabsl_")}
    assert len(abseil) > 30
    assert abseil in found
    assert {"libssl", "libcrypto"} in found
    assert any({"libgrpc", "libgrpc++", "libgpr"} <= group for group in found)
    assert {"libstdc++"} in found
    assert not any({"libchat", "libpayments"} & group for group in found)
