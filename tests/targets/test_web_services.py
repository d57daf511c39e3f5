"""The web-services study, on the stand-in board."""

import json
import os
import tempfile
from pathlib import Path

import pytest
from measure.runs import one_round, variant
from support import cli, need
from targets import standin

FIVE = ["hybrid", "benchmark", "benchmark-c18n", "benchmark-c18n-policy", "benchmark-c18n-syscall"]
SMALL = {"duration": "30ms", "warm_up": 0, "connections": 1, "channels": 1, "outstanding": 1}


@pytest.fixture(scope="module")
def board(cheribsd):
    """Its environment, with nginx among the packages of two ABIs."""
    need("nginx", "wrk", "curl", "c++", "pkg-config", "patchelf", "strace")
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o755)
        standin.install_nginx(cheribsd, f"{name}/local")
        path = f"{cheribsd}:{os.environ['PATH']}"
        yield os.environ | {"PATH": path, "LOCALBASE": f"{name}/local", "CC": "cc"}


@pytest.fixture(scope="module")
def study(board, tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    arguments = ["web-services", "-m", ",".join(FIVE), "-e", "nginx,grpc", "--measure=pmcstat=off"]
    return folder / "run", one_round(folder, *arguments, env=board, security="plain", **SMALL)


def test_all_five_configurations_run_with_no_binary_given(study, board):
    _, outcome = study
    ran = {(each.experiment, each.mechanism) for each in outcome.records if each.status == "ok"}
    wanted = {(server, name) for server in ("nginx", "grpc") for name in (*FIVE, "control")}
    assert ran == wanted - {("nginx", "benchmark-c18n-policy")}
    binaries = outcome.manifest.binaries
    assert {f"{board['LOCALBASE']}{abi}/sbin/nginx" for abi in ("64", "64cb")} < binaries.keys()
    assert len({digest for path, digest in binaries.items() if path.endswith("grpc-server")}) == 2


def test_the_workers_themselves_show_compartments_and_are_counted(study):
    _, outcome = study
    for record in outcome.records:
        assert record.proof == ("in-process" if "c18n" in record.mechanism else "witness")
    for cell in outcome.manifest.cells:
        assert ("crossings per request" in cell.counts) == ("c18n" in cell.mechanism)


def test_the_layout_is_filled_by_the_real_configurations(study):
    folder, outcome = study
    paper = json.loads(cli("report", folder, "--paper", "--format", "json").stdout)["paper"]
    names = ("unsafe", "safe", "default", "custom", "syscall")
    assert [paper["configurations"][name][0]["mechanism"] for name in names] == FIVE
    lost = [v for v in paper["values"] if (v["item"], v["column"]) == ("gRPC figure", "Cost")]
    rates = [outcome.of(name, "grpc").values["throughput"] for name in FIVE]
    assert [v["value"] for v in lost] == pytest.approx([100 - 100 * r / rates[0] for r in rates])


def test_a_worker_that_loses_the_overhead_gives_no_sample(board, tmp_path):
    # Without the list of variables, nginx takes them from its worker.
    forgetful = """server.prepare = 'echo "listen 127.0.0.1:{port} ssl;" > listen.conf'
    client = { load = 'echo 1', read = '(?P<replies>(?P<rate>1))' }"""
    experiment = variant(tmp_path, "nginx", forgetful)
    arguments = ["-m", "benchmark-c18n-syscall,purecap", "-e", experiment]
    outcome = one_round(tmp_path, *arguments, env=board, status=1)
    record = outcome.of("benchmark-c18n-syscall")
    assert record.status == "unproven" and "overhead gave 'does not pay" in record.detail
    assert "install it with pkg64c, or" in outcome.skipped["changed under purecap"]
