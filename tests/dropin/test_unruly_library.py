"""A wall around a library that crashes, hangs, pries and lies."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from dropin.walls import PROGRAMS, compile_c, shell, walled
from support import processes_naming, wait_until


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unruly")
    source, name = PROGRAMS / "unruly.c", "libunruly.so.1"
    shared = ["-shared", "-fPIC", f"-Wl,-soname,{name}", f'-DOWN_SOURCE="{source}"']
    compile_c(folder, *shared, "-o", name, source)
    # An RPATH wins over LD_LIBRARY_PATH, and must not win over the wall.
    rpath = "-Wl,--disable-new-dtags,-rpath,$ORIGIN"
    compile_c(folder, "-o", "caller", PROGRAMS / "caller.c", name, rpath, "-pthread")
    shutil.copy(PROGRAMS / "unruly.toml", folder)
    (folder / "granted").mkdir()
    for place in (folder, folder / "granted"):
        (place / "marker").write_text("planted-marker")
    return folder


@pytest.fixture(scope="module")
def wall(folder):
    with walled([folder / "unruly.toml"]) as wall:
        yield wall


def scene(wall, folder, name, status=0):
    done = wall.run(f"exec ./caller {name}", folder)
    assert done.returncode == status, done.stderr
    return done.stdout.decode().strip()


@pytest.mark.parametrize(
    ("name", "cause"), [("crash", "SIGILL|SIGTRAP"), ("hang", "no answer"), ("exit", "ended")]
)
def test_a_failure_is_the_error_value_and_the_next_call_gets_a_fresh_library(
    wall, folder, name, cause
):
    # The call, errno, the old handle twice, a new handle, and another process.
    assert scene(wall, folder, name) == "-1 1 -1 -1 21 1"
    use = wall.use("libunruly")
    assert (use.faults, use.starts) == (1, 2)
    assert use.troubles[0].startswith(f"unruly_{name}: ")
    assert any(each in use.troubles[0] for each in [*cause.split("|"), "crashed"])


@pytest.mark.parametrize(
    ("name", "said"),
    [("undescribed", "unruly_secret: this function is not"), ("no-error-value", "unruly_sum: ")],
)
def test_no_result_is_made_up(wall, folder, name, said):
    done = wall.run(f"./caller {name}", folder)
    assert (done.returncode, done.stdout) == (125, b"")
    assert said in done.stderr.decode()


@pytest.mark.parametrize("name", ["memory", "authority marker made"])
def test_the_marker_is_reached_without_the_wall_and_not_with_it(wall, folder, name):
    assert set(shell(f"./caller {name} && rm -f made", folder).stdout.split()) == {b"1"}
    assert set(scene(wall, folder, name).split()) == {"0"}
    assert not (folder / "made").exists()


def test_the_profile_can_grant_the_library_what_it_needs(folder):
    granted = str(folder / "granted")
    rights = {"read": [granted], "write": [granted], "network": True, "programs": True}
    mechanism = "library-process-spin" if len(os.sched_getaffinity(0)) > 1 else "library-process"
    with walled([folder / "unruly.toml"], mechanism, library=rights) as wall:
        assert scene(wall, folder, "authority granted/marker granted/made") == "1 0 1 1 1"
        assert scene(wall, folder, "authority marker made") == "0 0 0 1 1"
        # Spinning has a path of its own for calls of plain numbers.
        assert scene(wall, folder, "crash") == "-1 1 -1 -1 21 1"
        assert scene(wall, folder, "fork") == "12 11 13 12 -1"


@pytest.mark.parametrize(
    ("name", "printed", "refused"),
    [
        ("lengths", "3 3 -1 3 -1 1", ["larger than its buffer", "out of its buffer"]),
        ("handles", "1 -1 1", ["did not make", "never gave out"]),
        ("callbacks", "19 31 -1 -1 -1", ["function that it was never", "user data", "null"]),
        ("jump", "2", ["never returned"]),
    ],
)
def test_a_lie_is_refused_and_changes_nothing(wall, folder, name, printed, refused):
    assert scene(wall, folder, name) == printed
    troubles = wall.use("libunruly").troubles
    assert all(text in each for text, each in zip(refused, troubles, strict=True))


@pytest.mark.parametrize(
    "name", ["values", "large-input", "threads", "fork", "fork-in-callback", "closed-descriptors"]
)
def test_an_honest_library_behaves_as_without_the_wall(wall, folder, name):
    expected = shell(f"./caller {name}", folder).stdout.decode().strip()
    assert expected and scene(wall, folder, name) == expected
    use = wall.use("libunruly")
    assert (use.starts, use.troubles, use.called_by, use.gaps) == (1, [], ["caller"], [])


def test_only_the_bytes_that_a_call_touches_are_copied(wall, folder):
    scene(wall, folder, "large-input")
    assert 300_000 <= wall.use("libunruly").bytes < 1_000_000


def test_no_process_outlives_a_killed_program(wall, folder):
    process = int(scene(wall, folder, "killed", status=-9))
    wait_until(lambda: not Path(f"/proc/{process}").exists(), seconds=60)
    wait_until(lambda: not processes_naming(f"{wall.root}/bin/walls"), seconds=60)


def test_a_child_that_sheds_the_wall_is_named(wall, folder):
    wall.run("./caller values; env -i ./caller values; env -i /bin/true", folder)
    (gap,) = wall.use("libunruly").gaps
    assert gap.startswith(f"{folder}/caller uses it and was started without the wall's")
    (doubt,) = wall.sighting.doubts
    assert "bin/true was started without" in doubt


def test_the_library_under_another_name_is_named(wall, folder):
    shutil.copy(folder / "caller", folder / "second")
    subprocess.run(["ln", "-s", "libunruly.so.1", "libother.so"], cwd=folder, check=True)
    wall.run('LD_PRELOAD="$LD_PRELOAD:$PWD/libother.so" ./second values', folder)
    use = wall.use("libunruly")
    assert use.calls == 0 and "never" in use.why_idle
