import subprocess
import sys
import tracemalloc

from support import need

from compartbench.observing.folding import Fold
from compartbench.observing.model import Act, Use
from compartbench.observing.strace import observing
from compartbench.targets.trial import Step

PROGRAM = """
import os, socket, subprocess, threading
odd = 'a "b>é\\n'
open(odd, "w").close()
os.rename(odd, "moved")
os.mkdir("sub")
thread = threading.Thread(target=os.chdir, args=["sub"])
thread.start(); thread.join()
os.mkdir("deeper")
subprocess.run(["/bin/mkdir", "childs"], cwd="deeper")
os.listdir(".")
listener = socket.create_server(("127.0.0.1", 0))
socket.create_connection(listener.getsockname())
print(listener.getsockname()[1])
try: open("absent")
except OSError: pass
"""


def test_a_process_tree_is_folded_without_its_launcher(tmp_path):
    need("strace")
    argv = ["/bin/sh", "-c", ': > launchers; exec "$@"', "sh", sys.executable, "-c", PROGRAM]
    with observing(str(tmp_path), sys.executable) as observer:
        traced = observer.around(Step(argv)).argv
        port = int(subprocess.check_output(traced, cwd=tmp_path))
    usage = observer.usage
    assert usage.began and usage.complete
    assert usage.subjects(Act.CREATE) == [f'{tmp_path}/a "b>é\n']
    made = ["moved", "sub", "sub/deeper", "sub/deeper/childs"]
    assert [p for p in usage.subjects(Act.MAKE) if "pycache" not in p] == [
        f"{tmp_path}/{name}" for name in made
    ]
    assert usage.subjects(Act.RUN) == [sys.executable, "/bin/mkdir"]
    assert f"{tmp_path}/sub" in usage.subjects(Act.LIST)
    assert usage.subjects(Act.BIND) == ["127.0.0.1:0"]
    assert f"127.0.0.1:{port}" in usage.subjects(Act.CONNECT)
    assert usage.failed[Use(Act.READ, f"{tmp_path}/sub/absent")] == {"ENOENT"}
    assert {"getdents64", "listen", "exit_group"} <= usage.calls


def test_memory_does_not_grow_with_calls_or_processes():
    fold = Fold("/project")
    fold.add('1 execve("/bin/sh", 0x1, 0x2) = 0')
    tracemalloc.start()
    for child in range(2, 5000):
        fold.add(f"1 clone(child_stack=NULL, flags=SIGCHLD) = {child}")
        fold.add(f'{child} openat(AT_FDCWD</project>, "in", O_RDONLY <unfinished ...>')
        fold.add(f"{child} <... openat resumed>) = 3</project/in>")
        fold.add(f"{child} +++ exited with 0 +++")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000
    assert fold.usage().worked[Use(Act.READ, "/project/in")] == 4998


def test_what_a_launcher_starts_afterwards_is_not_the_programs():
    fold = Fold("/project", "/bin/job")
    for line in (
        "1 fork() = 2",
        '2 execve("/bin/job", 0x1, 0x2) = 0',
        '2 mkdir("/project/own", 0777) = 0',
        "2 +++ exited with 0 +++",
        "1 fork() = 3",
        '3 mkdir("/project/cleanup", 0777) = 0',
    ):
        fold.add(line)
    assert fold.usage().subjects(Act.MAKE) == ["/project/own"]
