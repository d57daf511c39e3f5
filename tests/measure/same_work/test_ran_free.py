"""Children that a preloaded library does not reach."""

import shutil
import subprocess

from measuring import measure
from support import need

from compartbench.measure.same_work import checking
from compartbench.observing.folding import Fold

BY_DESCRIPTOR = "import os; os.execve(os.open('{}', os.O_RDONLY), ['x'], os.environ)"


def test_each_child_that_runs_free_is_named(tmp_path):
    need("strace", "/usr/bin/python3")
    static, opened = tmp_path / "static", tmp_path / "opened"
    subprocess.run(["cc", "-static", "-xc", "-o", static, "-"], input=b"int main(){}", check=True)
    shutil.copy(static, opened)
    script = f"""
        {static}; env -u LD_PRELOAD /bin/true; ls / | cat; /no/such/program 2>&-
        /usr/bin/python3 -IS -c "{BY_DESCRIPTOR.format(opened)}"
    """
    found = measure(tmp_path, mechanisms="native,trampoline", command=["sh", "-c", script])
    [message] = [each.message for each in found.warnings if each.code == "ran-free"]
    assert "trampoline" in message and "native" not in message
    assert f"ran free: {static}, /bin/true, {opened}. " in message


def test_without_strace_the_children_are_said_to_be_unchecked(tmp_path, monkeypatch):
    monkeypatch.setattr(checking, "cannot_observe", lambda _: "it is far away")
    found = measure(tmp_path, mechanisms="native,no-dump", command=["true"])
    [message] = [each.message for each in found.warnings if each.code == "children-unchecked"]
    assert "no-dump a child that is static" in message and "native" not in message
    assert message.endswith("was not checked, since it is far away.")


def test_a_killed_program_counts_only_if_it_got_past_loading():
    fold = Fold("/")
    fold.preloading.library = "/wall.so"
    for process, program, calls in (1, "/early", 1), (2, "/server", 1000):
        fold.add(f'{process} execve("{program}", 0x1, 0x2) = 0')
        for _ in range(calls):
            fold.add(f"{process} read(0x3, 0x1, 0x2) = 0x2")
        fold.add(f"{process} +++ killed by SIGTERM +++")
    assert fold.usage().not_preloaded == ("/server",)
