"""What the commands print fits 80 columns, and leads with what the reader can use."""

import io
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console
from support import ROOT, cli
from typer.main import get_command
from typer.testing import CliRunner

from compartbench.analysis.summary import analyse
from compartbench.cli import _application
from compartbench.mechanisms.availability import Availability, at_a_glance
from compartbench.mechanisms.model import Mechanism
from compartbench.report import availability
from compartbench.report.console import print_blocks, print_message, print_table
from compartbench.report.document import Table
from compartbench.report.terminal import print_summary
from compartbench.results.run import open_run

STORED = ROOT / "tests" / "release" / "format-1"
WORDS = st.text("abc界/.", min_size=1, max_size=50)
CELLS = st.lists(WORDS, max_size=4).map(" ".join)


@pytest.fixture(autouse=True)
def no_width_is_asked(monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)


def printed(*arguments):
    """In this process, since starting Python anew would take most of the time."""
    done = CliRunner().invoke(_application(), list(map(str, arguments)), obj=[])
    assert done.exit_code == 0, (done.output, done.exception)
    return done.output


def widest(text):
    return max(map(cell_len, text.splitlines()))


def in_one_line(text):
    return " ".join(text.split())


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    st.integers(1, 9).flatmap(lambda n: st.lists(st.tuples(*[CELLS] * n), min_size=1, max_size=3))
)
def test_any_table_fits_and_loses_no_text(lines):
    console = Console(file=io.StringIO(), width=80)
    print_table(console, Table("", lines[0], lines[1:]))
    shown = console.file.getvalue()
    assert widest(shown) <= 80
    for letter in "abc界/.":
        assert shown.count(letter) >= sum(cell.count(letter) for line in lines for cell in line)


def test_a_message_is_wrapped_on_a_terminal_and_whole_in_a_log():
    message = "one more word " * 10 + "ends it"
    screen, log = (Console(file=io.StringIO(), width=80, force_terminal=t) for t in (True, False))
    print_message(screen, message)
    print_message(log, message)
    assert widest(screen.file.getvalue()) <= 80
    assert in_one_line(screen.file.getvalue()) + "\n" == log.file.getvalue()


@pytest.mark.parametrize(
    "arguments",
    [
        ["list"],
        ["list", "mechanisms", "--verbose"],
        ["advisories", ROOT / "examples" / "advisories.csv"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_command_fits_80_columns(arguments):
    assert widest(printed(*arguments)) <= 80


def test_the_tables_of_a_run_and_of_the_gate_fit_beside_long_names(make_run, capsys):
    ratios = {"native": 1, "a-sandbox-with-a-long-name-" * 2: 1.5}
    old, new = (make_run(name, ratios, probes={"native": "exposed"}) for name in ("old", "new"))
    print_summary(analyse(open_run(old)))
    summary, gate = capsys.readouterr().out, printed("compare", old, new)
    assert "a-sandbox" in summary and "a-sandbox" in gate
    assert widest(summary + gate) <= 80


def test_the_table_of_a_policy_fits_beside_a_long_file_name(tmp_path):
    policy = tmp_path / ("a-long-name-" * 5 + ".policy")
    policy.write_text("Version 1\n")
    shown = printed("policy", STORED / "trace", "--check", policy, "--cost", "20ns..40ns")
    table = shown.split("\n\n")[1]
    assert "Compartments" in table and widest(table) <= 80


def test_help_gives_every_summary_whole():
    shown = printed("--help")
    assert widest(shown) <= 80
    for name, command in get_command(_application()).commands.items():
        summary = in_one_line(command.help.partition("\n\n")[0])
        assert f"{name} {summary}" in in_one_line(shown)
        assert widest(printed(name, "--help")) <= 80


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "compartbench", "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported
    assert not imported & {"pydantic", "numpy", "scipy", "matplotlib", "polars", "rich.console"}


def test_what_works_comes_first_then_one_install_line_then_other_systems(capsys):
    def absent(name, packages):
        table = {"name": name, "install": f"apt install {packages}", "tools": {"t": "no-such-tool"}}
        return at_a_glance(Mechanism(**table))

    many = [f"package-{number}" for number in range(12)]
    entries = [
        *(at_a_glance(Mechanism(name=f"far-{n}", systems="Plan9")) for n in range(4)),
        absent("jail", "jail common"),
        Availability(Mechanism(name="broken", install="apt install it"), "the kernel refuses"),
        absent("cage", " ".join(["common", *many])),
        at_a_glance(Mechanism(name="present", tools={"shell": ["no-such-tool", "sh"]})),
    ]
    print_blocks(availability.blocks(entries, "Works here", verbose=False))
    shown = capsys.readouterr().out
    line = " ".join(["apt install jail common", *many])
    parts = ["present", "To add jail, cage", line, "the kernel refuses", "Plan9 (4)"]
    places = [in_one_line(shown.replace("\\\n", "")).index(part) for part in parts]
    assert places == sorted(places)
    assert widest(shown) <= 80 and "far-0" not in shown and "apt install it" not in shown


def test_doctor_gives_proofs_and_reasons_only_on_request():
    brief, full = (printed("doctor", "-m", "purecap,native", *more) for more in ([], ["--verbose"]))
    assert brief.index("native") < brief.index("Need another system: CheriBSD (purecap)")
    for detail in ("canary", "it needs FreeBSD", "Architecture"):
        assert detail in full and detail not in brief
    assert widest(brief + full) <= 80


def test_list_leads_with_what_is_installed_and_refuses_an_unknown_kind():
    shown = printed("list", "mechanisms")
    assert shown.index("seccomp") < shown.index("Need another system")
    assert "purecap" not in shown and "purecap" in printed("list", "mechanisms", "--verbose")
    assert "probes" in cli("list", "probs", status=2).stderr
