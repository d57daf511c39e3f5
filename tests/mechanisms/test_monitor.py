"""The monitor by itself, with Python as the program under it."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest
from support import ROOT

LABEL = "user.compartbench.secret"
PRELUDE = """
import errno, os, resource, socket, threading
def outcome(action, *arguments):
    try:
        action(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "ok"
def is_tainted():
    return outcome(socket.socket) == "EACCES"
"""


@pytest.fixture(scope="module")
def monitor(tmp_path_factory):
    program = tmp_path_factory.mktemp("monitor") / "monitor"
    sources = (ROOT / "src/compartbench/native/monitor").glob("*.c")
    flags = ["-O1", "-Wall", "-Wextra", "-Werror", "-pthread"]
    subprocess.run(["cc", *flags, "-o", program, *sources], check=True)
    return program


@pytest.fixture(params=[[], ["--cache"]], ids=["uncached", "cached"])
def under(request, monitor, tmp_path):
    for name in ("secret", "public"):
        (tmp_path / name).write_text(name)
    os.setxattr(tmp_path / "secret", LABEL, b"1")

    def run(script, *options, status=0):
        python = [sys.executable, "-ISuc", PRELUDE + textwrap.dedent(script)]
        command = [monitor, *request.param, *options, "--", *python]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert done.returncode == status, done.stderr
        return (done.stdout or done.stderr).split()

    return run


def test_only_a_secret_taints_and_by_any_name(under, tmp_path):
    (tmp_path / "link").symlink_to("secret")
    os.link(tmp_path / "secret", tmp_path / "twin")
    script = """
    for name in ("public", "secret", "secret", "link", "twin", "public"):
        if os.fork() == 0:
            print(open(name).read(), is_tainted())
            os._exit(0)
        os.wait()
    """
    assert under(script) == ["public", "False", *["secret", "True"] * 4, "public", "False"]


def test_taint_reaches_threads_and_later_children_but_not_earlier_ones(under):
    script = """
    hear, tell = os.pipe()
    if os.fork() == 0:
        os.read(hear, 1)
        print(is_tainted())
        os._exit(0)
    reader = threading.Thread(target=open, args=["secret"])
    reader.start(), reader.join()
    os.write(tell, b"x"), os.wait()
    print(is_tainted())
    os.system("echo leak > public 2> /dev/null")
    print(open("public").read())
    """
    assert under(script) == ["False", "True", "public"]


def test_a_tainted_process_writes_only_secret_files(under, tmp_path):
    script = """
    open("secret")
    print(outcome(open, "public", "w"), outcome(os.truncate, "public", 0))
    print(outcome(os.open, "public", os.O_RDONLY | os.O_TRUNC))
    print(outcome(open, f"/proc/self/fd/{os.open('public', os.O_PATH)}", "w"))
    print(*(outcome(open, name, "a") for name in ("secret", "new", "/dev/null")))
    """
    assert under(script) == ["EACCES"] * 4 + ["ok"] * 3
    assert (tmp_path / "public").read_text() == "public"
    assert os.getxattr(tmp_path / "new", LABEL)


def test_labels_and_taint_stay(under):
    script = f"""
    print(outcome(os.removexattr, "secret", "{LABEL}"))
    open("secret")
    print(outcome(os.setxattr, "public", "{LABEL}", b"1"))
    print(outcome(resource.getrlimit, 10), is_tainted())  # RLIMIT_LOCKS
    """
    assert under(script) == ["EPERM", "EACCES", "EPERM", "True"]


def test_a_label_or_a_new_file_overrides_an_earlier_decision(under):
    relabelled = f"open('public'); os.setxattr('public', '{LABEL}', b'1'); open('public')"
    replaced = "open('a', 'w'); open('a'); os.rename('secret', 'a'); open('a')"
    for script in (relabelled, replaced):
        assert under(f"{script}; print(is_tainted())") == ["True"]


def test_a_file_named_as_secret_taints_and_is_left_unchanged(under, tmp_path):
    assert under("open('public'); print(is_tainted())", "--secret", "public") == ["True"]
    assert not os.listxattr(tmp_path / "public")
    assert "missing" in under("", "--secret", "missing", status=125)


def test_a_tainted_server_listens_and_cannot_call_out(under):
    script = """
    server = socket.create_server(("127.0.0.1", 0))
    own = server.getsockname()
    print(outcome(socket.socket().connect, own))
    print(outcome(socket.socket().sendto, b"x", socket.MSG_FASTOPEN, own))
    print(outcome(socket.socket, socket.AF_INET, socket.SOCK_DGRAM))
    """
    assert under(script, "--tainted", "--serve") == ["EACCES"] * 3


def test_opens_behave_as_without_the_monitor(under, tmp_path):
    (tmp_path / "link").symlink_to("public")
    (tmp_path / "dangling").symlink_to("target")
    (tmp_path / "folder").mkdir()
    script = """
    os.umask(0o027)
    open("made", "w"), print(oct(os.stat("made").st_mode & 0o777))
    print(outcome(open, "absent"), outcome(open, "made", "x"), outcome(open, "folder", "w"))
    print(outcome(os.open, "link", os.O_NOFOLLOW), outcome(os.open, "public", os.O_DIRECTORY))
    print(outcome(open, "x" * 5000), outcome(open, "dangling", "w"), os.path.exists("target"))
    print(os.read(os.open("../public", os.O_RDONLY, dir_fd=os.open("folder", 0)), 9).decode())
    print(*(os.get_blocking(os.open("public", flag)) for flag in (0, 0, os.O_NONBLOCK)))
    print(int(open("/proc/self/stat").read().split()[0]) == os.getpid())
    os.mkfifo("fifo"), os.system("echo through > fifo &")
    print(open("fifo").read())
    """
    assert under(script) == [
        *("0o640", "ENOENT", "EEXIST", "EISDIR", "ELOOP", "ENOTDIR", "ENAMETOOLONG", "ok", "True"),
        *("public", "True", "True", "False", "True", "through"),
    ]


def test_it_ends_as_the_program_does(under):
    under("os._exit(7)", status=7)
    under("os.kill(os.getpid(), 15)", status=-signal.SIGTERM)
