"""Imported files, through the analysis."""

import pytest
from support import cli

from compartbench.analysis.summary import analyse
from compartbench.report import raw_csv
from compartbench.report.records import lists_of
from compartbench.results.importers.assemble import import_files
from compartbench.results.importers.files import sources_of
from compartbench.results.run import open_run


def trials(header, row, time):
    return "\n".join([header, *(row.format(n, time * (1 + n / 997)) for n in range(1, 13))])


def memory(time):
    return trials("Trial,Block Size (MB),Write Time (ms)", "{},100,{:.3f}", time)


def cpu(time):
    return trials("Trial,Operation,CPU Time (ms)", "{},array,{:.3f}", time)


def capacity(*used):
    return "Replicas,Memory Used (MB)\n" + "".join(f"{n},{m}\n" for n, m in enumerate(used, 1))


def analysed(folder, files, units=()):
    folder.mkdir(exist_ok=True)
    arguments = []
    for number, (label, text) in enumerate(files):
        (folder / f"{number}.csv").write_text(text)
        arguments.append(f"{label}={folder}/{number}.csv")
    import_files(folder / "run", sources_of(arguments, units))
    return analyse(open_run(folder / "run"))


@pytest.mark.parametrize(
    ("files", "units", "expected"),
    [
        ([("a", memory(280)), ("b", memory(290))], [], []),
        ([("a", memory(280)), ("b", memory(290e3))], [], ["implausible-unit"]),
        ([("a", memory(280)), ("b", memory(290e3))], ["b=us"], []),
        ([("a", memory(280))], ["us"], ["implausible-unit"]),
        ([("a", cpu(900)), ("b", cpu(950e3))], [], ["implausible-unit"]),
        ([("a", cpu(900)), ("a", cpu(950e3))], [], ["implausible-unit"]),
        ([("a", cpu(900)), ("b", cpu(600))], [], []),
        ([("a", cpu(900)), ("b", cpu(100))], [], ["implausible-speedup"]),
        ([("a", capacity(1000, 2000, 3000, 2990))], [], []),
        ([("a", capacity(1000, 2000, 3000, 2600, 2500))], [], ["memory-falls"]),
    ],
)
def test_warnings(tmp_path, files, units, expected):
    codes = [warning.code for warning in analysed(tmp_path, files, units).warnings]
    assert [code for code in codes if code.startswith(("implausible", "memory"))] == expected


def test_raw_csv_comes_back_the_same(tmp_path):
    failing = memory(300) + "\n13,100,Allocation failed"
    files = [("=z", memory(280)), ("=z", capacity(10, 20)), ('\'b, "c"', failing), ("a", cpu(5))]
    first = analysed(tmp_path / "first", files)
    second = analysed(tmp_path / "second", [("any", raw_csv.write([first.run]))])
    for key, fields in (
        ("cells", ("mechanism", "params", "metric", "n", "mean", "ratio_ci", "better", "labels")),
        ("series", ("mechanism", "series")),
        ("failures", ("mechanism", "count")),
    ):
        before, after = (
            sorted(str([each[field] for field in fields]) for each in lists_of(analysis)[key])
            for analysis in (first, second)
        )
        assert before and before == after


def test_raw_csv_of_two_runs_is_not_pooled(tmp_path):
    runs = [
        analysed(tmp_path / name, [("a", cpu(time))]).run for name, time in (("x", 5), ("y", 9))
    ]
    joined = analysed(tmp_path, [("any", raw_csv.write(runs))])
    assert [(cell.mechanism, cell.n) for cell in joined.cells] == [("x/run/a", 12), ("y/run/a", 12)]


def test_a_smaller_spread_is_no_speedup(tmp_path):
    first = analysed(tmp_path / "first", [("a", cpu(900)), ("b", cpu(100))])
    times, metric = raw_csv.write([first.run]), first.cells[0].metric
    spreads = times.replace(f",{metric},", f",{metric}_sd,")
    for name, text, is_told in (("times", times, True), ("spreads", spreads, False)):
        codes = [each.code for each in analysed(tmp_path / name, [("any", text)]).warnings]
        assert ("implausible-speedup" in codes) == is_told


def test_the_command_takes_a_pattern_and_a_trace(tmp_path):
    (tmp_path / "a-cpu.csv").write_text(cpu(900))
    (tmp_path / "b-cpu.csv").write_text(cpu(100))
    done = cli("import", "--out", "run", "a=a-*.csv", "b=b-*.csv", cwd=tmp_path)
    assert "b (imported)" in done.stdout and "implausible-speedup" in done.stderr
    (tmp_path / "k.txt").write_text("7 demo USER RTLD: c18n: demo -> libc.so.7 at [1] puts (0x1)\n")
    import_files(tmp_path / "trace", sources_of([f"{tmp_path}/k.txt"], []))
    [call] = lists_of(analyse(open_run(tmp_path / "trace")))["crossings"]
    assert (call["symbol"], call["calls"]) == ("puts", 1)
