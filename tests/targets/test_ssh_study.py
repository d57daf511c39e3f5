import json
import os
import signal
import time

import pytest
from support import need_root, processes_naming, report_json, wait_until
from targets.runs import (
    finish,
    rounds_of,
    run,
    samples_under,
    start,
    warnings_of,
)

BOARD = ("--target", "ssh://board")
# All of the default study takes a minute. Set WHOLE_STUDY=1 to spend it.
PART = ("-m", "native,seccomp", "-e", "startup,call,pipe", "-p", "heap-overflow,connect")
PART = () if os.environ.get("WHOLE_STUDY") else PART


def test_the_default_study_survives_a_restart_of_sshd(board, tmp_path):
    process = start("run", "default", *BOARD, *PART, "--quick", "--out", tmp_path)
    wait_until(lambda: len(rounds_of(tmp_path)) >= 2, process)
    board.kill()
    before = rounds_of(tmp_path)
    time.sleep(0.5)
    board.start()
    finish(process, 0)
    rounds = rounds_of(tmp_path)
    assert rounds[: len(before)] == before
    assert [each["round"] for each in rounds] == list(range(1, 11))
    assert {each.get("attempt", 1) for each in rounds} == {1, 2}
    report = report_json(tmp_path)
    assert {cell["n"] for cell in report["cells"]} == {10}
    assert all(each["turns"] for each in rounds)
    assert {"native", "control", "seccomp"} <= {cell["mechanism"] for cell in report["cells"]}
    assert "link-dropped" in {warning["code"] for warning in report["warnings"]}
    probed = [(each["probe"], str(each["params"]), each["mechanism"]) for each in report["probes"]]
    assert len(probed) == len(set(probed)) > 0
    assert board.wait_until_clean()
    assert not processes_naming(board.tmp)


def test_arguments_arrive_intact(board, tmp_path):
    words = ["a b", "it's", '"$HOME"', "`id`;", "", "é\n!"]
    script = 'printf "<%s>" "$@" > arrived'
    run(
        *BOARD,
        "-m",
        "native",
        "--rounds",
        1,
        "--out",
        tmp_path,
        "--",
        "sh",
        "-c",
        script,
        "sh",
        *words,
    )
    assert (board.home / "arrived").read_text() == "".join(f"<{word}>" for word in words)


def hanging_run(board, folder, *more):
    """Under `risky`, the command hangs for as long as the file `hang` exists."""
    script = 'if [ -n "$RISKY" ] && [ -e hang ]; then : > hung; sleep 100; fi; sleep 0.02'
    options = ["--wrap", "risky=RISKY=1", "--rounds", 15, "--out", folder, *more]
    process = start("run", *options, "--", "sh", "-c", script)
    wait_until(lambda: rounds_of(folder), process)
    (board.home / "hang").touch()
    wait_until((board.home / "hung").exists, process)
    time.sleep(0.1)
    return process


def test_what_crashed_the_board_is_named_and_not_tried_again(board, tmp_path):
    need_root()
    process = hanging_run(board, tmp_path, *BOARD)
    (board.home / "hung").unlink()
    board.reboot()
    finish(process, 1)
    assert not (board.home / "hung").exists()
    assert (
        "ran command under risky, which was not tried again"
        in warnings_of(tmp_path)["target-crashed"]
    )
    assert samples_under("native", tmp_path) == 15 > samples_under("risky", tmp_path)
    assert not any(board.tmp.iterdir())


def test_a_board_that_stays_down_is_resumed_later(board, tmp_path):
    need_root()
    process = hanging_run(board, tmp_path, "--target", "ssh://board?wait=0.1s")
    board.crash()
    assert "--resume" in finish(process, 1)
    (board.home / "hang").unlink()
    board.start()
    run("--resume", "--retry-crashed", "--out", tmp_path)
    assert "risky, which was tried again" in warnings_of(tmp_path)["target-crashed"]
    assert samples_under("risky", tmp_path) == 15
    assert not any(board.tmp.iterdir())


def test_work_behind_a_silent_link_is_stopped_before_the_run_goes_on(board, tmp_path):
    process = hanging_run(board, tmp_path, *BOARD)
    (old,) = board.tmp.iterdir()
    (board.home / "hang").unlink()
    with board.silenced():
        process.kill()
        process.communicate()
        # What the controller would have noted, after a minute without an answer.
        boot = json.dumps({"time": "", "boot": board.boot_id, "workspace": str(old)})
        (tmp_path / "losses.jsonl").write_text(boot + "\n")
        assert processes_naming(board.home)
        run("--resume", "--out", tmp_path)
        assert not processes_naming(board.home)
        assert not old.exists()
    assert samples_under("risky", tmp_path) == 15


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_when_the_controller_ends(board, tmp_path, ending):
    process = hanging_run(board, tmp_path, *BOARD)
    os.kill(process.pid, ending)
    process.communicate()
    assert board.wait_until_clean()
    wait_until(lambda: not processes_naming(board.folder / "ssh_config"))
    assert not processes_naming(board.tmp)


def test_an_unreachable_board_is_an_error_at_once(board, tmp_path):
    board.kill()
    assert "Connection refused" in run(*BOARD, "--out", tmp_path / "run", status=1)
    assert not (tmp_path / "run").exists()


def test_a_commands_input_reaches_the_target_and_its_work_is_not_vouched_for(board, tmp_path):
    (tmp_path / "input").write_text("needle\n")
    options = ("--input", tmp_path / "input", "--rounds", 1, "--out", tmp_path / "run")
    run(*BOARD, "-m", "native,seccomp", *options, "--", "grep", "-q", "needle")
    cell = next(c for c in report_json(tmp_path / "run")["cells"] if c["mechanism"] == "seccomp")
    assert cell["same_work"] is None
    assert "only its output" in cell["not_compared"]
