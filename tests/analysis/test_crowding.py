import numpy as np
import pytest
from measuring import stored

from compartbench.analysis.settling import rounds_to_settle
from compartbench.analysis.summary import analyse
from compartbench.results.model import MetricInfo

LEVELS = {"native": 1000, "favoured": 830, "dear": 3000}


def cells(folder, others, cores, **metric):
    random = np.random.default_rng(0)
    series = {name: list(level * random.lognormal(0, 0.01, 60)) for name, level in LEVELS.items()}
    info = MetricInfo(**{"unit": "ns"} | metric)
    run = stored(folder, series, metric=info, rounds={"runnable": others}, cores=cores)
    return {cell.mechanism: cell for cell in analyse(run).cells}


def test_the_schedulers_favour_is_no_finding_and_a_large_cost_still_is(tmp_path):
    found = cells(tmp_path, others=10.0, cores=2)
    assert found["favoured"].versus_baseline.verdict == "unsure"
    assert found["dear"].versus_baseline.verdict == "worse"
    assert rounds_to_settle(found["favoured"], 0.02) is None


@pytest.mark.parametrize(
    ("others", "cores", "metric"),
    [
        (1.0, 2, {}),
        (10.0, 16, {}),
        (0.5, 1, {}),
        (10.0, 2, {"source": "cpu"}),
        (10.0, 2, {"unit": "B"}),
    ],
)
def test_what_did_not_wait_for_a_core_keeps_its_interval(tmp_path, others, cores, metric):
    low, high = cells(tmp_path, others, cores, **metric)["favoured"].versus_baseline.interval
    assert 0.82 < low < high < 0.84
