import re
import subprocess
import sys

import polars as pl
import pytest
from support import ROOT, need

import compartbench


def test_run_and_load(tmp_path):
    need("cc")
    folder = compartbench.run(
        out=tmp_path / "run",
        mechanisms=["native"],
        experiments="memory",
        params={"size": ["4KiB", 8192]},
        rounds=2,
        quick=True,
    )
    writes = compartbench.load(folder).filter(metric="write", mechanism="native")
    assert sorted(writes.select("size", "round").rows()) == [
        (size, number) for size in (4096, 8192) for number in (1, 2)
    ]
    summary = compartbench.load_summary(folder).filter(metric="write", mechanism="native")
    means = writes.group_by("size").agg(pl.mean("value")).sort("size")["value"]
    assert summary["mean"].to_list() == pytest.approx(means.to_list())


def test_the_example_in_the_docs(tmp_path, monkeypatch, capsys):
    need("cc")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)[1], {})
    assert "shape: (10, 4)" in capsys.readouterr().out


def test_frames_keep_their_columns_when_empty(make_run):
    timed = make_run("timed", {"native": 1, "wall": 2}, noise=0)
    probed = make_run("probed", {"wall": 1}, rounds=0, probes={"wall": "contained"})
    assert compartbench.load_summary(timed)["ratio"].to_list() == [None, pytest.approx(2)]
    assert compartbench.load_probes(probed).rows() == [("overflow", "wall", "contained", "planted")]
    assert compartbench.load(probed).schema == compartbench.load(timed).drop("size").schema
    assert compartbench.load_probes(timed).is_empty()


def test_errors_are_ours(tmp_path):
    with pytest.raises(compartbench.InputError, match="not a run folder"):
        compartbench.load(tmp_path)
    with pytest.raises(compartbench.InputError, match="Did you mean 'seccomp'"):
        compartbench.run(out=tmp_path, mechanisms="secomp")


def test_importing_the_package_is_light():
    code = "import sys, compartbench; print({'polars', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_summary_takes_another_baseline(make_run):
    run = make_run("run", {"native": 1, "jail": 2, "vault": 6})
    (row,) = compartbench.load_summary(run, baseline="jail").filter(mechanism="vault").to_dicts()
    assert (row["baseline"], row["ratio"]) == ("jail", pytest.approx(3, rel=0.02))
