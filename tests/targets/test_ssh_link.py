import subprocess

import pytest
from support import need, processes_naming

from compartbench.errors import InputError, MeasurementError
from compartbench.targets.address import target_at
from compartbench.targets.base import TargetLostError
from compartbench.targets.host import survey
from compartbench.targets.ssh import for_any_shell
from compartbench.targets.trial import Step, Trial
from compartbench.targets.workspace import Workspace

AWKWARD = ["a b", "it's", '"q"', "$HOME", "`id`", "x\ny", "!1", "\\n", "%s", "é", "", "*", "--"]


@pytest.mark.parametrize(
    ("address", "destination", "options"),
    [
        ("ssh://board", "board", []),
        ("SSH://me@Board.lab:2222/", "me@Board.lab", ["-p", "2222"]),
        ("ssh://[::1]:22", "::1", ["-p", "22"]),
    ],
)
def test_addresses(address, destination, options):
    target = target_at(address)
    assert (target.destination, target.options) == (destination, options)


@pytest.mark.parametrize(
    "address", ["ssh://", "ssh://-oX=y", "ssh://a b", "ssh://a:0", "ssh://a/b"]
)
def test_bad_addresses_are_refused(address):
    with pytest.raises(InputError, match=r"ssh://\[USER@\]HOST"):
        target_at(address)


@pytest.mark.parametrize("shell", ["sh", "bash", "tcsh"])
def test_a_script_survives_any_login_shell(shell):
    need(shell)
    script = "cat <<'END'\n" + "\n".join(AWKWARD) + "\nEND"
    done = subprocess.run([shell, "-c", for_any_shell(script)], capture_output=True, text=True)
    assert done.stdout == "\n".join(AWKWARD) + "\n"


def test_work_over_one_connection_leaves_nothing(board):
    with target_at("ssh://board") as target, Workspace(target, "cc") as workspace:
        host = survey(workspace, "cc")
        (echoed,) = workspace.run([Trial([Step(["printf", "<%s>", *AWKWARD])])])
        pythons = workspace.run_scripts(["command -v python3 || command -v python"] * 20, lanes=20)
    assert echoed.stdout == "".join(f"<{word}>" for word in AWKWARD)
    assert host.uid == board.user.pw_uid != 0
    assert [result.stdout for result in pythons] == [""] * 20
    assert (board.folder / "log").read_text().count("Accepted publickey") == 1
    assert not any(board.tmp.iterdir())
    assert not processes_naming(board.tmp)


def test_too_few_sessions_are_not_taken_for_a_lost_link(board):
    board.kill()
    with (board.folder / "sshd_config").open("a") as config:
        print("MaxSessions 1", file=config)
    board.start()
    with target_at("ssh://board") as target, pytest.raises(MeasurementError, match="MaxSessions"):
        target.is_lost()


def test_a_refused_login_is_told_in_sshs_words_alone(board):
    (board.folder / "key.pub").write_text("")
    with pytest.raises(TargetLostError, match=r"Permission denied \([\w,-]+\)\.\Z"):
        target_at("ssh://board").connect()


def test_a_changed_host_key_is_refused(board):
    (board.folder / "known_hosts").write_text(f"board {(board.folder / 'key.pub').read_text()}")
    with pytest.raises(TargetLostError, match="Host key verification failed") as refused:
        target_at("ssh://board").connect()
    assert "\r" not in str(refused.value)
