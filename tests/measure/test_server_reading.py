"""From a client's output to metrics and warnings, and the errors of a server's file."""

import pytest
from measure.runs import variant

from compartbench.errors import InputError
from compartbench.experiments.kinds import load_experiment
from compartbench.measure.kinds import _server_reading as reading
from compartbench.measure.kinds._server_setup import shell
from compartbench.results.model import Record

WRK = "replies=1000 bad={} lost=7 elapsed=2000000 median=10 p99=20 max=30"
WRK += "\nreceived=1260000 mean=12.500 sd=3.250"
REDIS = '"GET","50000.00","0.4","0.1","0.351","0.5","0.559","2.551"\nreplies=100000\n'


def metrics(name, output, size=None):
    readings = reading.read_client(load_experiment(name).client, output)
    return reading.metrics(readings, size, server_ns=1_800_000_000)


def test_bad_replies_earn_nothing():
    assert metrics("nginx", WRK.format(100), size=1024) == pytest.approx(
        {"throughput": 450, "bandwidth": 460_800, "errors": 107, "cpu_per_request": 2e6}
        | {"latency_median": 1e4, "latency_p99": 2e4, "latency_max": 3e4}
        | {"transfer_rate": 630_000, "latency_mean": 12_500, "latency_sd": 3250}
    )
    with pytest.raises(ValueError, match="no good reply, and 1,007 errors"):
        metrics("nginx", WRK.format(1000))
    with pytest.raises(ValueError, match="raise `duration`"):
        metrics("nginx", WRK.format(0).replace("1000", "0").replace("7", "0"))


def test_each_column_of_redis_benchmark_lands_in_its_metric():
    assert metrics("redis", REDIS) == pytest.approx(
        {"throughput": 50_000, "errors": 0, "cpu_per_request": 18_000}
        | {"latency_median": 351e3, "latency_p99": 559e3, "latency_max": 2551e3}
    )
    with pytest.raises(ValueError, match="'inf' for rate"):
        metrics("redis", REDIS.replace("50000.00", "inf"))


@pytest.mark.parametrize(
    ("server", "client", "replies", "codes"),
    [
        (0.6, 0.98, 5000, ["client-bound"]),
        (0.98, 0.98, 5000, []),
        (0.98, 0.6, 5000, []),
        (0.5, 0.5, 5000, []),
        (0.98, 0.6, 500, ["short-load"]),
    ],
)
def test_warnings(server, client, replies, codes):
    record = Record(
        experiment="nginx", params={}, mechanism="native", values={"errors": 0}, iterations=replies
    )
    assert [
        each.code for each in reading.cautions({"connections": 50}, record, server, client)
    ] == codes


def test_a_parameter_stays_one_word_in_a_script():
    assert shell("echo {name}", {"name": "a; $(b)"})[-1] == "echo 'a; $(b)'"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ('[client]\nload = "{prot}"', "placeholder 'prot'. Did you mean 'port'"),
        ("[client]\nread = '('", "no regular expression"),
        ("[client]\nread = '(?P<replys>.)'", "Did you mean 'replies'"),
        ("[client]\nread = '(?P<replies>.)'", "'elapsed' or 'rate'"),
        ('[client]\nreply_size = "command"', "not a number"),
        ('[server]\nfiles."../x" = ""', "files"),
        ("[server]\ncommand = []", "command"),
        ("[params]\nport = { default = 1 }", "that name is taken"),
        ('[metrics]\nx = { unit = "ns" }', "no such table"),
    ],
)
def test_a_bad_file_names_its_fault(change, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_experiment(str(variant(tmp_path, "redis", change)))


def test_a_file_as_people_type_it(tmp_path):
    experiment = load_experiment(
        str(variant(tmp_path, "redis", 'kind = "Server"\nserver.stop = "sigint"'))
    )
    assert (experiment.kind, experiment.server.stop) == ("server", "INT")
