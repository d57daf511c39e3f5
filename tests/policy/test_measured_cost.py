"""The cost of a crossing, from a run whose times are known."""

import pytest
from support import cli
from tracing.traces import stored, trace_of

from compartbench.policy.prediction import measured_costs

MECHANISMS = [
    {"name": "native"},
    {"name": "preload", "parent": "native"},
    {"name": "walled", "parent": "preload", "scope": "library"},
]
TIMES = {"native": 10, "preload": 50, "walled": 250}


def call_run(make_run, **options):
    call = {"experiment": "call", "metric": "time", "sizes": [0], "mechanisms": MECHANISMS}
    return make_run("run", TIMES, scale=1, noise=0, **call, **options)


def test_the_cost_is_the_step_from_the_parent(make_run, tmp_path):
    run = call_run(make_run)
    assert {name: cost.mean for name, cost in measured_costs(run).items()} == {"walled": 200}
    trace = stored(tmp_path / "trace", trace_of([("/a", "libb.so", "f", 1000)], cpu=1e7))
    assert "+2.00% (1.50% to 5.00%)" in cli("policy", trace, "--cost", run).stderr


@pytest.mark.parametrize(("others", "is_marked"), [(None, False), (0.2, False), (3, True)])
def test_a_cost_from_a_loaded_machine_says_so(make_run, others, is_marked):
    cost = measured_costs(call_run(make_run, other_tasks=others))["walled"]
    assert ("may be too high" in str(cost)) == is_marked
