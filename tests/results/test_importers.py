import json
import subprocess
from itertools import product
from pathlib import Path

import pytest
from support import cli, need, report_json

import compartbench
from compartbench.errors import InputError
from compartbench.results.folder import read_manifest, read_rounds
from compartbench.results.importers.assemble import import_files
from compartbench.results.importers.files import sources_of

MEMORY = """\
Block Size (MB),Trial Num,Allocation Time (ms),Write Time (ms),Read Time (ms),Free Time (ms)
100,1,0.041,30.125,20.5,0.000
100,2,,31.250,21.5,0.007
200,1,Allocation failed,,,,

Total execution time: 103.423 milliseconds
"""
CPU = "Test Number,Test Type,CPU Time (ms)\n1,math,700\n2,Math,710\n1,int,9\n"
RAW = "round,experiment,params,mechanism,metric,value,unit\n1,e,{},m,t,1,ns\n"
CAPACITY = "Number of Processes,Memory Used (MB),Time Elapsed (ms)\n1,100,5\n2,104,9\n3,102,14\n"


@pytest.fixture
def imported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(arguments, units=(), compare=None, expect_exit=(), **files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        import_files(tmp_path / "run", sources_of(arguments, units), compare, expect_exit)
        records = [record for each in read_rounds(tmp_path / "run") for record in each.records]
        return read_manifest(tmp_path / "run"), records

    return run


def test_memory_with_a_gap_a_failure_and_a_footer(imported):
    manifest, (first, failed, second) = imported(["out=m"], m=MEMORY)
    assert first.params == {"size": 100 << 20}
    assert first.values == {"allocate": 41e3, "write": 30.125e6, "read": 20.5e6, "free": 0}
    assert first.clock_step == 1000
    assert second.values.keys() == {"write", "read", "free"}
    assert (failed.status, failed.detail) == ("failed", "m, line 4: allocation failed")
    assert {warning.code for warning in manifest.warnings} == {"missing-values"}
    assert (manifest.provenance, manifest.paired) == ("imported", False)


def test_several_files_to_a_label_and_a_unit_for_one(imported):
    arguments = ["a=1+1=c", "k", "b=c", "b=d"]
    manifest, records = imported(arguments, ["d=µs"], c=CPU, k=CAPACITY, d=CPU + "2,int,8\n")
    assert [mechanism.name for mechanism in manifest.mechanisms] == ["a=1+1", "b"]
    math = [r.values["time"] for r in records if (r.mechanism, r.params) == ("b", {"kind": "math"})]
    assert math == [700e6, 710e6, 700e3, 710e3]
    [capacity] = [record for record in records if record.experiment == "capacity"]
    assert capacity.series[1] == {"started": 2, "used": 104 << 20, "elapsed": 9e6}
    assert capacity.values["per_replica"] == 4 << 20


def test_the_raw_format_still_reads(imported):
    text = (Path(__file__).parent / "raw-format-1.csv").read_text()
    manifest, records = imported(["f"], f=text + "r,2,,call,{},Native,,,,ok,,time,5,ns,lower\n")
    assert [(m.name, m.parent, m.labels) for m in manifest.mechanisms[:2]] == [
        ("native", None, []),
        ("=wall", "native", ["emulated", "unverified"]),
    ]
    walled = [(r.status, r.params, r.values, r.series) for r in records if r.mechanism == "=wall"]
    assert walled == [
        ("ok", {"size": 64}, {"time": 7.5}, [{"elapsed": 1}]),
        ("timeout", {"size": 64}, {}, []),
    ]
    assert [warning.code for warning in manifest.warnings] == ["similar-names"]


def test_a_rate_is_better_higher_unless_the_file_says(imported):
    rows = ["t,1,ms,", "served,1,req/s,", "queries,1,QPS,", "span,1,ps,", "errors,1,1/s,lower"]
    text = RAW.splitlines()[0] + ",better\n" + "".join(f"1,e,{{}},m,{row}\n" for row in rows)
    metrics = imported(["f"], f=text)[0].experiments["e"].metrics
    assert [name for name in metrics if metrics[name].better == "higher"] == ["served", "queries"]


def timed(command, seconds=1):
    return json.dumps({"results": [{"command": command, "times": [seconds]}]})


def raw_of(run):
    header, row = RAW.splitlines()
    return f"run,{header}\n{run},{row}\n"


@pytest.mark.parametrize(
    ("arguments", "f", "g"),
    [
        (["a=f", "g"], timed("ls"), timed("sort")),
        (["f", "g"], timed("x" * 60 + " fast"), timed("x" * 60 + " slow")),
        (["f", "g"], raw_of("laptop"), raw_of("server")),
    ],
)
def test_unlike_commands_or_runs_are_never_pooled(imported, arguments, f, g):
    with pytest.raises(InputError, match="would be pooled"):
        imported(arguments, f=f, g=g)
    assert [record.mechanism for record in imported(["a=f", "b=g"])[1]] == ["a", "b"]


def test_runs_of_one_mechanism_each_are_compared_with_a_warning(imported):
    manifest, records = imported(["f"], f=raw_of("laptop") + raw_of("server"))
    assert [record.mechanism for record in records] == ["laptop/m", "server/m"]
    assert [warning.code for warning in manifest.warnings] == ["several-runs"]


def test_each_run_of_a_raw_csv_keeps_its_baseline(tmp_path, make_run):
    slow = make_run("slow", {"plain": 1, "control": 1, "jail": 2}, scale=9000)
    cli("report", make_run("fast", {"native": 1, "jail": 3}), slow, "--raw", "-o", tmp_path / "0")
    expected = {
        "fast/jail": ("fast/native", pytest.approx(3, rel=0.02)),
        "slow/jail": ("slow/plain", pytest.approx(2, rel=0.02)),
        "slow/control": ("slow/plain", pytest.approx(1, rel=0.02)),
    }
    cli("import", "--out", tmp_path / "first", tmp_path / "0")
    cli("report", tmp_path / "first", "--raw", "-o", tmp_path / "1")
    import_files(tmp_path / "second", sources_of([str(tmp_path / "1")], []))
    report = report_json(tmp_path / "first")
    assert [m["name"] for m in report["mechanisms"] if m["is_control"]] == ["slow/control"]
    for cells in report["cells"], compartbench.load_summary(tmp_path / "second").to_dicts():
        ratios = {c["mechanism"]: (c["baseline"], c["ratio"]) for c in cells if c["ratio"]}
        assert ratios == expected


def test_runs_that_mark_no_baseline_take_the_same_one(imported, tmp_path):
    sides = [("a", "native", 1), ("a", "jail", 2), ("b", "jail", 30), ("b", "native", 10)]
    rows = [f"{run},{n},e,{{}},{name},t,{time},ns" for run, name, time in sides for n in (1, 2)]
    imported(["f"], f="\n".join(["run," + RAW.splitlines()[0], *rows]))
    cells = compartbench.load_summary(tmp_path / "run").to_dicts()
    ratios = {c["mechanism"]: c["ratio"] for c in cells if c["ratio"]}
    assert ratios == {"a/jail": pytest.approx(2), "b/jail": pytest.approx(3)}


def test_two_files_of_one_command_add_up(imported):
    _, records = imported(["a=f", "g"], f=timed("ls"), g=timed("ls", 2))
    assert [(r.mechanism, r.values["wall"]) for r in records] == [("a", 1e9), ("a", 2e9)]


def hyperfine(results):
    listed = [{"command": command, "times": [1], **own} for command, own in results.items()]
    return json.dumps({"results": listed})


def test_hyperfine_2_has_an_object_for_each_run(imported):
    runs = [
        {"time_wall_clock": {"value": seconds, "unit": "second"}, "exit_code": code}
        for seconds, code in ((0.25, 0), (0.5, 1))
    ]
    result = {"command": "pack", "parameters": {"level": {"value": "6"}}, "measurements": runs}
    _, records = imported(["f"], f=json.dumps({"schema_version": 2, "results": [result]}))
    assert [(r.params, r.status, r.values) for r in records] == [
        ({"level": 6}, "ok", {"wall": 0.25e9}),
        ({"level": 6}, "failed", {}),
    ]


LONG = "convert " + "--an-option on " * 5
DEEP = "/home/me/" + "folder/" * 9


@pytest.mark.parametrize(
    ("commands", "names"),
    [
        ([LONG + "plain", LONG + "jailed"], ["plain", "jailed"]),
        ([LONG, "jail -q " + LONG], ["convert", "jail -q convert"]),
        ([LONG, "nice " + LONG], ["convert", "nice"]),
        ([LONG + "-l 1 -j 1 4", LONG + "-l 4 -j 1 4"], ["-l 1", "-l 4"]),
        ([LONG + "1 1 4", LONG + "1 4 4"], ["1", "4"]),
        ([DEEP + "old/x", DEEP + "new/x"], [".../folder/folder/old/x", ".../folder/folder/new/x"]),
    ],
)
def test_long_commands_are_named_by_the_words_that_differ(imported, commands, names):
    manifest, _ = imported(["f"], f=hyperfine({command: {} for command in commands}))
    assert [mechanism.name for mechanism in manifest.mechanisms] == names


def test_hyperfine_2_keeps_a_commands_name_apart(imported):
    runs = [{"time_wall_clock": {"value": 1, "unit": "second"}, "exit_code": 0}]
    results = [{"command": "pack", "name": name, "measurements": runs} for name in ("a", "N=2 b")]
    manifest, _ = imported(["f"], f=json.dumps({"schema_version": 2, "results": results}))
    assert [mechanism.name for mechanism in manifest.mechanisms] == ["a", "N=2 b"]


def listed(*commands, **lists):
    """What hyperfine writes for these commands, with a -L for each list."""
    choices = [dict(zip(lists, each, strict=True)) for each in product(*lists.values())]
    results = [
        {"command": command.format(**choice), "times": [1], "parameters": choice}
        for choice in choices
        for command in commands
    ]
    return json.dumps({"results": results})


@pytest.mark.parametrize(
    ("text", "compare", "names", "params"),
    [
        (listed("{w} work", w=["env", "jail -q"]), None, ["env", "jail -q"], [{}]),
        (listed("{w} x {n}", w=["", "jail"], n="12"), None, ["w=", "jail"], [{"n": 1}, {"n": 2}]),
        (listed("pack -{n}", n="19"), "n", ["n=1", "n=9"], [{}]),
        (listed("{w} {f}", w="ab", f="xy"), "w", ["a", "b"], [{"f": "x"}, {"f": "y"}]),
        (listed("{w} x", "y", w="ab"), "w", ["a x", "y w=a", "b x", "y w=b"], [{}]),
        (listed("{w} x", "y", w="ab"), None, ["{w} x", "y"], [{"w": "a"}, {"w": "b"}]),
    ],
)
def test_the_values_of_a_list_are_compared(imported, text, compare, names, params):
    manifest, _ = imported(["f"], compare=compare, f=text)
    assert [mechanism.name for mechanism in manifest.mechanisms] == names
    for name in names:
        assert [cell.params for cell in manifest.cells if cell.mechanism == name] == params
    assert not manifest.warnings


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        (listed("{w} x", w="ab"), [("base", {}, 7), ("a", {}, 1), ("b", {}, 1)]),
        (
            listed("x {n}", n="12"),
            [(m, {"n": n}, s) for m, s in (("base", 7), ("x {n}", 1)) for n in (1, 2)],
        ),
    ],
)
def test_a_reference_is_the_baseline_at_every_value(imported, text, cells):
    results = [{"command": "base", "times": [7]}, *json.loads(text)["results"]]
    manifest, records = imported(["f"], f=json.dumps({"results": results}))
    assert [(r.mechanism, r.params, r.values["wall"] / 1e9) for r in records] == cells
    assert not manifest.warnings


def test_labels_are_compared_sooner_than_a_list(imported):
    files = {"f": listed("cat {f}", f="xy"), "g": listed("jail cat {f}", f="xy")}
    manifest, _ = imported(["plain=f", "jail=g"], **files)
    assert [mechanism.name for mechanism in manifest.mechanisms] == ["plain", "jail"]
    assert not manifest.warnings


@pytest.mark.parametrize(
    "text",
    [
        listed("pack -{n}", n="19"),
        listed("head -c {n}", n=["1K", "4MiB"]),
        listed("{w} {n}", w="ab", n="xy"),
    ],
)
def test_where_the_list_to_compare_is_unclear_the_option_is_named(imported, text):
    with pytest.raises(InputError, match="--compare: unknown varying parameter 'level'"):
        imported(["f"], compare="level", f=text)
    [warning] = imported(["f"])[0].warnings
    assert warning.code == "parameters-not-compared"
    assert "--compare n" in warning.message


def test_an_expected_exit_status_is_no_failure(imported):
    text = hyperfine({"grep": {"times": [1, 2, 3, 4], "exit_codes": [1, 0, 2, None]}})
    with pytest.raises(InputError, match="--expect-exit is for hyperfine's"):
        imported(["r"], expect_exit=[1], r=RAW)
    _, records = imported(["f"], expect_exit=[1, 2], f=text)
    assert [r.values.get("wall") for r in records] == [1e9, None, 3e9, None]
    assert [r.detail for r in records] == ["", "exit status 0", "", "ended by a signal"]


def test_times_that_hyperfine_cut_off_at_zero_are_explained(imported):
    manifest, records = imported(["f"], f=hyperfine({"true": {"times": [0, 0.001, 0]}}))
    assert [record.values["wall"] for record in records] == [0, 1e6, 0]
    [warning] = manifest.warnings
    assert warning.code == "zero-times"
    assert "2 of 3 times" in warning.message
    assert "hyperfine -N" in warning.message


def test_an_empty_raw_value_is_a_missing_one(imported):
    manifest, records = imported(["f"], f=RAW + "2,e,{},m,t,,ns\n3,e,{},m,t,3,ns\n4,e,{},m,,,\n")
    assert [record.values for record in records if record.values] == [{"t": 1}, {"t": 3}]
    assert "from line 3" in manifest.warnings[0].message


def test_real_hyperfine(imported, tmp_path):
    need("hyperfine")
    command = ["hyperfine", "-N", "-i", "-r", "3", "-L", "n", "1,2", "echo {n}", "test {n} = 1"]
    subprocess.run([*command, "--export-json", "h.json"], check=True, capture_output=True)
    manifest, records = imported(["h.json"])
    assert [mechanism.name for mechanism in manifest.mechanisms] == ["echo {n}", "test {n} = 1"]
    times = json.loads((tmp_path / "h.json").read_text())["results"][2]["times"]
    walls = [r.values["wall"] for r in records if (r.mechanism, r.params) == ("echo {n}", {"n": 2})]
    assert walls == pytest.approx([time * 1e9 for time in times])
    assert [r.params for r in records if r.status == "failed"] == [{"n": 2}] * 3


@pytest.mark.parametrize(
    ("arguments", "units", "text", "cause"),
    [
        (["f"], [], CPU, "needs a label"),
        (["a=missing"], [], CPU, "missing: No such file"),
        (["a=~no-such-user/f"], [], CPU, "No such file"),
        (["a=f", "a=f"], [], CPU, "count twice"),
        (["a=f"], ["weeks"], CPU, "unknown unit"),
        (["a=f"], ["b=us"], CPU, "neither a label nor a file"),
        (["a=f"], [], CPU + "3,int,-1\n", "line 5.*negative"),
        (["a=f"], [], CPU.replace(" (ms)", ""), "no unit"),
        (["a=f"], [], CPU + "Mean,math,705\n", "'Mean' is not a number"),
        (["f"], [], RAW + "1,e,{},m,t,2,ns\n", "line 3: round 1 has a second t"),
        (["f"], [], RAW + "2,e,{},m,t,2,ms\n", "on an earlier line it is in 'ns'"),
        (["f"], [], RAW + "2,e,{},m,t,1e200,ns\n", "line 3: the value 1e.200 is over the limit"),
        (["f"], [], RAW + "2,e,{},m,t,5e-324,ns\n", "line 3: the value .* is under the limit"),
        pytest.param(
            ["f"],
            [],
            RAW + f'2,e,{{"size":{"9" * 400}}},m,t,1,ns\n',
            "a parameter is over",
            id="size",
        ),
        (["a=f"], [], hyperfine({"x": {"exit_codes": [1]}}), "every trial.*--expect-exit 1"),
        (["f"], [], RAW + "2,e,size=1,m,t,2,ns\n", "line 3, column 'params'"),
        pytest.param(
            ["a=f"], [], CPU + "".join(f"1,k{n},1\n" for n in range(20_001)), "limit", id="cells"
        ),
        (["a=f"], [], "x,y\n1,2\n", "Expected one of"),
        (["a=f"], [], '{"results": [{"command": "x"}]}', "results.0.times"),
        pytest.param(["a=f"], [], '{"a":' * 100_000, "not hyperfine's", id="nested"),
        (["a=f"], ["us"], '{"results": [{"command": "x", "times": [1]}]}', "their own units"),
    ],
)
def test_bad_input_leaves_no_folder(imported, tmp_path, arguments, units, text, cause):
    with pytest.raises(InputError, match=cause):
        imported(arguments, units, f=text)
    assert not (tmp_path / "run").exists()
