"""The untimed pass, on real programs inside real walls that are raised once."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest
from support import need

from compartbench.building.builder import Builder
from compartbench.measure.cells import prepare_cells, wanted_cells
from compartbench.measure.same_work import checking
from compartbench.results.model import in_words
from compartbench.runner.preparing import final_profile, open_for, raise_walls
from compartbench.study.options import Options
from compartbench.study.plan import make_plan
from compartbench.targets.base import LocalTarget

PYTHON = "/usr/bin/python3 -IS -c"
MECHANISMS = ["native", "landlock", "bubblewrap", "seccomp", "container", "gvisor"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The command works in project/, and may write project/out/."""
    folder = tmp_path_factory.mktemp("same-work")
    (folder / "project/out").mkdir(parents=True)
    (folder / "setting").write_text("strict\n")
    (folder / "elsewhere").mkdir()
    return folder


@contextmanager
def _raised(home):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home / "project")
        patch.setenv("WORK_SIZE", "large")
        options = Options(mechanisms=MECHANISMS, command=["sh"], allow_write=["out"])
        plan = make_plan(options.to_study())
        with LocalTarget() as link, open_for(plan, link) as target:
            builder = Builder(target)
            yield plan, builder, raise_walls(builder, plan, final_profile(builder, plan)[0]).ready


@pytest.fixture(scope="module")
def look(home):
    need("strace", "bwrap", "runc", "runsc")
    with _raised(home) as (plan, builder, walls):

        def look(script, *names, **changes):
            """The cells by mechanism, and the warnings by code."""
            study = plan.study.changed(command=["sh", "-c", script], **changes)
            chosen = [wall for wall in walls if wall.name in ("native", *names)]
            batch = prepare_cells(builder, study, wanted_cells(plan.experiments, chosen, {}))
            cells = {cell.wall.name: cell for cell in batch.ready}
            return cells, {each.code: each.message for each in batch.cautions}

        yield look


def words(cell):
    assert cell.same_work is False
    return in_words(cell.differences)


def test_a_clean_program_gets_no_warning(look):
    script = "date +%N; echo $$; id -un > $(mktemp); cat /sys/devices/system/cpu/online; ls"
    script += "; ulimit -n; ulimit -s"
    cells, warnings = look(script, "landlock", "bubblewrap", "seccomp", "container")
    assert not warnings
    assert [(c.same_work, c.must_run_apart) for c in cells.values()] == [(True, None)] * 5


def test_a_difference_far_from_the_end_is_found_with_its_cause(look, home):
    cells, warnings = look("cat ../setting 2>&-; head -c 3000000 /dev/zero", "landlock", "seccomp")
    assert words(cells["landlock"]) == (
        f"it could not read {home}/setting; its output differs. "
        f"To mend it, add: --allow-read {home}/setting"
    )
    assert cells["seccomp"].same_work
    assert list(warnings) == ["output-differs"]


def test_a_file_that_is_only_looked_for_counts(look, home):
    cells, warnings = look("[ -f ../setting ]; true", "bubblewrap")
    assert f"--allow-read {home}/setting" in words(cells["bubblewrap"])
    assert list(warnings) == ["other-work"]


def test_written_files_are_compared(look, home):
    cells, _ = look("grep Seccomp: /proc/self/status > out/mode; date +%N > out/time", "seccomp")
    assert words(cells["seccomp"]) == f"it wrote something else to {home}/project/out/mode."
    assert cells["native"].must_run_apart == f"two copies would both write {home}/project/out/mode"


def test_a_failure_names_what_was_denied(look, home):
    cells, _ = look("rm $(mktemp ../elsewhere/XXXXXX)", "landlock")
    assert f"it could not write {home}/elsewhere/*" in words(cells["landlock"])
    assert words(cells["landlock"]).endswith(f"--allow-write {home}/elsewhere")


def test_refused_sockets_and_calls_are_named(look):
    listen = "import _socket as s; s.socket().bind(('127.0.0.1', 0))"
    cells, _ = look(f'{PYTHON} "{listen}" 2>&-; unshare true 2>&-; true', "seccomp")
    socket, call, *_ = cells["seccomp"].differences
    assert socket.what == "the call socket(AF_INET, SOCK_STREAM) was refused"
    assert socket.remedy == "--allow-network"
    assert "refused the system call unshare" in call.what
    assert cells["native"].must_run_apart is None


def test_a_variable_that_a_container_drops_is_named(look):
    cells, _ = look(f"{PYTHON} \"import os; os.openpty(); os.getenv('WORK_SIZE')\"", "container")
    assert [each.remedy for each in cells["container"].differences] == ["--allow-env WORK_SIZE"]


def test_a_tmp_in_memory_is_named_unless_it_is_so_outside_too(look):
    cells, _ = look("rm $(mktemp /tmp/XXXXXX)", "bubblewrap")
    outside = subprocess.check_output(["stat", "-f", "-c", "%T", "/tmp"], text=True).strip()
    remedies = [each.remedy for each in cells["bubblewrap"].differences]
    assert remedies == ([] if outside == "tmpfs" else ["--allow-write /tmp"])


def test_a_child_that_a_namespace_cuts_short_is_named(look):
    cells, warnings = look("{ sleep 0.5; echo done > out/late; } &", "bubblewrap")
    assert "cut short" in words(cells["bubblewrap"])
    assert "wall leaves out the rest" in warnings["detached"]


def test_a_wall_that_hides_its_calls_is_not_vouched_for(look):
    cells, warnings = look("echo hello", "gvisor")
    assert (cells["gvisor"].same_work, warnings) == (None, {})
    assert not [fact for fact in cells["gvisor"].other_surroundings if "the limit" in fact]
    assert "strace cannot see" in cells["gvisor"].not_compared


def test_without_strace_only_output_can_accuse(look, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    cells, _ = look("cat ../setting; true", "landlock", "seccomp")
    assert "its output has nothing in place of 'strict'" in words(cells["landlock"])
    assert cells["seccomp"].same_work is None
    assert "apt install strace" in cells["seccomp"].not_compared


def test_the_tracer_lets_go_of_a_program_of_many_calls(look, monkeypatch):
    monkeypatch.setattr(checking, "MOST_CALLS", 1000)
    cells, warnings = look("dd if=/dev/zero bs=1 count=50000 status=none", "seccomp")
    assert (cells["seccomp"].same_work, warnings) == (None, {})
    assert "only the first" in cells["seccomp"].not_compared


def test_samples_that_skip_the_work_are_noticed_and_prepare_mends_it(look):
    build = "[ -e out/built ] || touch out/built"
    cells, warnings = look(build, "landlock")
    assert "Only the first, untimed run ran touch" in warnings["skipped-work"]
    assert cells["landlock"].same_work
    cells, warnings = look(build, "landlock", prepare="rm out/built")
    assert (cells["landlock"].same_work, warnings) == (True, {})
    assert "--prepare" in cells["landlock"].must_run_apart


def test_a_command_that_works_only_once_is_told_of_prepare(look):
    assert "--prepare" in look("mkdir out/once")[1]["works-once"]


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("flock -s 0 < ../setting", "it takes a lock"),
        (f"{PYTHON} \"import _socket as s; s.socket(1).bind('\\0{__file__[-60:]}')\"", "listen on"),
    ],
    ids=["lock", "socket"],
)
def test_copies_that_would_fight_run_apart(look, script, reason):
    assert reason in look(script)[0]["native"].must_run_apart


def test_cpu_time_that_nobody_collects_is_named(look):
    cells, warnings = look(
        f'{PYTHON} "import os, _signal as s; s.signal(s.SIGCHLD, s.SIG_IGN); os.fork()"'
    )
    assert cells["native"].hides_cpu
    assert "SIGCHLD" in warnings["uncounted-cpu"]


@pytest.mark.parametrize("fallback", ["cat data", "cat data; echo read-only"])
def test_reading_a_file_that_the_baseline_opened_and_left_unchanged(look, home, fallback):
    data = home / "project/data"
    data.write_text("rows\n")
    script = f"(cat <> data) 2>&- || {{ {fallback}; }}"
    cells, _ = look(script, "landlock", "bubblewrap")
    for name in ("landlock", "bubblewrap"):
        if "echo" in fallback:
            assert f"it could not write {data}" in words(cells[name])
        else:
            assert cells[name].same_work


def test_the_remedy_for_a_file_written_in_place_names_the_file(look, home):
    cells, _ = look("(echo >> ../elsewhere/log) 2>&-; true", "landlock")
    assert words(cells["landlock"]).endswith(f"--allow-write {home}/elsewhere")
    cells, _ = look("(echo >> ../elsewhere/log) 2>&-; true", "landlock")
    assert words(cells["landlock"]).endswith(f"--allow-write {home}/elsewhere/log")
