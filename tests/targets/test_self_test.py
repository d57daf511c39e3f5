import os
import pwd

import pytest
from support import cli
from targets.loopback import Sshd

from compartbench.report.self_test import file_text
from compartbench.runner.self_test import accounting
from compartbench.runner.self_test.declared import declared
from compartbench.runner.self_test.privacy import anonymous
from compartbench.runner.self_test.running import self_test
from compartbench.targets.address import target_at
from compartbench.targets.opened import open_target


def names_under(title, text):
    section = text.split(f"\n{title}\n")[1].split("\n\n")[0]
    return {line.split(":")[0].strip() for line in section.splitlines() if line[2] != " "}


def test_on_a_board_only_what_the_stand_ins_cannot_do_fails(cheribsd, tmp_path):
    with Sshd(cheribsd) as board:
        arguments = ["doctor", "--self-test", "--target", "ssh://board"]
        done = cli(*arguments, cwd=tmp_path, env=board.environment, status=1)
    text = (tmp_path / "compartbench-self-test.txt").read_text()
    # Other tests move the machine's memory.
    assert names_under("Fails", text) - {"machine-memory"} == {"capability-fault", "revocation"}
    checked = {*declared().ladder, *declared().checks} - names_under("Fails", text)
    untried = {"riscv64", "outside-reader", "library-names"}
    assert checked - names_under("Holds", text) == untried
    assert "outside-reader: without --allow-crash-risk" in text
    assert "RAM type: 2933 MT/s, DDR4, Multi-bit ECC" in text and "Example SSD" in text
    assert not [word for word in ("S3CR3T", "Host name", "/tmp/", "UNFINISHED") if word in text]
    assert max(map(len, done.stdout.splitlines())) <= 80


def test_on_linux_the_rest_says_what_it_needs_and_each_state_could_be_the_last():
    first, second, *_, last = self_test("local")
    assert "UNFINISHED: it ended during 'pinning'" in file_text(second) and not first.findings
    outcomes = {each.name: (each.outcome, each.seen) for each in last.findings}
    for name in ("peak-memory", "cpu-time", "signals", "ps", "local-variables"):
        assert outcomes[name][0] == "holds", outcomes[name]
    assert outcomes["kdump"] == ("not tried", "it needs FreeBSD, and this is Linux")
    user = pwd.getpwuid(os.getuid())
    assert user.pw_dir == "/" or user.pw_dir not in file_text(last)


def test_the_checks_of_the_kernel_can_fail(tmp_path):
    """Under this subject both threads move, nothing is used, and the clock ticks seldom."""
    subject = tmp_path / "subject"
    subject.write_text(
        "#!/bin/sh\nprintf '@cb %s\\n' 'cores 1' 'cores 1' 'cores 1' 'grew 0' 'clock 9 1000000'\n"
    )
    subject.chmod(0o755)
    with target_at("local") as link, open_target(link) as target:
        for name in ("pinning", "peak-memory", "machine-memory", "cpu-time", "clock"):
            assert accounting.CHECKS[name][1](target, str(subject)).outcome != "holds", name


def test_names_are_taken_out():
    text = "ann@lab7.example.org:/usr/obj/x on lab7, in /usr/home/ann/sdk; ann_2 can annotate root"
    hidden = anonymous(text, {"ann": "USER", "lab7": "HOST", "root": "USER"})
    assert hidden == "USER@HOST on HOST, in HOME/sdk; USER_2 can annotate root"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--self-test", "-m", "native"], "takes no -m"), (["-o", "x"], "go with --self-test")],
)
def test_flags_that_do_not_go_together(arguments, cause):
    assert cause in cli("doctor", *arguments, status=2).stderr
