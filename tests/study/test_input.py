import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cli

from compartbench.cli._parsing import parse_options, parse_params
from compartbench.errors import InputError
from compartbench.mechanisms.model import load_mechanism
from compartbench.study.model import load_study
from compartbench.study.plan import make_plan
from compartbench.units import parse_seconds, parse_size, show, show_size


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mechanisms": ["native,secomp"]}, "Did you mean 'seccomp'"),
        ({"experiments": ["memroy"]}, "Did you mean 'memory'"),
        ({"probes": ["heap-overflw"]}, "Did you mean 'heap-overflow'"),
        ({"study": "defualt"}, "Did you mean 'default'"),
        ({"params": ["sise=1"]}, "Did you mean 'size'"),
        ({"params": ["kind=flaot"]}, "Did you mean 'float'"),
        ({"params": ["size=big"]}, "'big' is not a size"),
        ({"experiments": ["memory"], "params": ["size=0"]}, "memory.size: 0 is below"),
        ({"params": ["size"]}, "KEY=VALUE"),
        ({"params": [f"size={','.join(map(str, range(1, 5000)))}"]}, "10,000 combinations"),
        ({"budget": "soon"}, "budget: 'soon' is not a duration"),
        ({"rounds": 0}, "rounds"),
        ({"margin": "200%"}, "margin"),
        ({"command": ["caf\udce9"]}, "not UTF-8"),
        ({"wrap": ["env"]}, "NAME=VALUE"),
        ({"wrap": ["a='"]}, "No closing quotation"),
        ({"wrap": ["gvisor=env"]}, "built-in mechanism has that name"),
        ({"wrap": ["jail=env"], "check": ["jial=true"]}, "Did you mean 'jail'"),
        ({"mechanisms": ["control,native"]}, "cannot come first"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(InputError, match=message):
        make_plan(parse_options(**options).to_study())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('mechansims = ["native"]', "Did you mean 'mechanisms'"),
        ('mechanisms = ["landlok"]', "mechanisms: .* Did you mean 'landlock'"),
        ('rounds = "many"', "rounds: .*integer"),
        ("[access]\nread = '~/data'", "access.read: '~/data' is not an absolute path"),
        ("[access]\ncreate = ['/a', 'b']", "access.create: 'b' is not an absolute path"),
        ("[access]\nports = [70000]", r"access\.ports\.0: .*65535"),
        ('[[experiments]]\nname = "memory"\nparams = { sise = 1 }', "Did you mean 'size'"),
        ('[[experiments]]\nname = "memory"\nparams = { size = "x" }', "size: 'x' is not a size"),
        ('experiments = "cpu"\n[params]\nknd = "int"', "Did you mean 'kind'"),
        ("rounds = ", "not valid TOML.*line 1|not valid TOML.*end of document"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("#" * (2 << 20), "limit of 1 MiB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_study_gets_its_file_key_and_cause(text, message, tmp_path):
    (path := tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=f"bad.toml: .*({message})"):
        make_plan(parse_options(study=str(path)).to_study())


def test_a_study_as_people_save_it(tmp_path):
    (tmp_path / "clean.toml").write_text('mechanisms = ["native"]\nsample_time = "5ms"\n')
    (tmp_path / "typed.toml").write_bytes(
        b'\xef\xbb\xbf\r\nMechanisms = "Native"\r\n\r\nsample-time = "5 MS"\r\n'
    )
    assert load_study(str(tmp_path / "typed.toml")) == load_study(str(tmp_path / "clean.toml"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[launch]\nprefix = ["{scrach}"]', "launch: .* Did you mean 'scratch'"),
        ('[proof]\nsee = [{ what = "kernel" }]', "cannot fail"),
        ('extends = "bad.toml"', "a circle"),
    ],
)
def test_a_bad_mechanism_gets_its_file_key_and_cause(text, message, tmp_path):
    (path := tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=f"bad.toml: .*{message}"):
        load_mechanism(str(path))


def test_a_comma_starts_a_value_or_a_key():
    assert parse_params(["size=1, 2,kind=int", "size=3"]) == {
        "size": ["1", "2", "3"],
        "kind": ["int"],
    }


def test_units():
    assert [parse_size(text) for text in ("4096", "4 KiB", "4k", "4kB")] == [4096] * 3 + [4000]
    assert [parse_seconds(text) for text in ("3m", "1h30m", "250ms", 7)] == [180, 5400, 0.25, 7]
    assert [show(value, "ns") for value in (1.5, 282_584_000)] == ["1.50 ns", "283 ms"]


@settings(derandomize=True, max_examples=200, database=None, deadline=None)
@given(st.integers(0, 2**50))
def test_a_shown_size_reads_back(size):
    assert parse_size(show_size(size)) == size


def test_the_command_line_exits_2_and_leaves_no_folder(tmp_path):
    for arguments in (["-m", "natve"], ["--resume"], ["--", "no-such-program"]):
        done = cli("run", *arguments, status=2, cwd=tmp_path)
        assert done.stderr.splitlines()[-1].startswith("compartbench: ")
    assert not list(tmp_path.glob("runs/*"))
    assert "not a run folder" in cli("report", tmp_path, status=2).stderr


def test_a_dry_run_prints_the_plan_and_runs_nothing(tmp_path):
    shown = cli("run", "--dry-run", "--target", "ssh://nowhere.invalid", cwd=tmp_path).stdout
    assert "memory size=4096" in shown and "--unshare-all" in shown and "Estimated time" in shown
    assert not any(tmp_path.iterdir())


def test_a_dry_run_marks_flags_that_depend_on_the_target():
    shown = cli("run", "-m", "purecap", "-e", "call", "--dry-run").stdout
    assert "[unless riscv: -mcpu=rainier" in shown and "[if riscv: -march=rv64" in shown
