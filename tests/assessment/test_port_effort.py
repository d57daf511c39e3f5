import json
import subprocess

import pytest
from support import cli, need

from compartbench.assessment import port_effort
from compartbench.errors import InputError


def lines(count, name="v"):
    return "".join(f"int {name}{number};\n" for number in range(count))


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    command = ["git", "-C", folder, *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def commit(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink() if text is None else path.write_text(text)
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Change")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    need("git", "cloc")
    folder = tmp_path_factory.mktemp("a port")
    git(folder, "init", "-b", "main")
    commit(
        folder,
        {
            ".gitattributes": "tests export-ignore\n",
            'src/it\'s "odd" $x.c': lines(100),
            "src/copy.c": lines(100),
            "src/moved.c": lines(40, "m"),
            "src/gone.c": lines(7, "g"),
            "src/latest.c": "/* old */\n" + lines(10, "c"),
            "tests/check.c": lines(20, "t"),
        },
    )
    git(folder, "checkout", "-b", "port")
    commit(
        folder,
        {
            'src/it\'s "odd" $x.c': lines(100).replace("int v5;", "long v5;") + lines(2, "n"),
            "src/moved.c": None,
            "lib/moved.c": lines(39, "m"),
            "src/gone.c": None,
            "src/new.py": "# A comment.\n\nx = 1\ny = 2\nz = 3\n",
            "src/latest.c": "/* new */\n\n" + lines(10, "c"),
            "tests/check.c": lines(24, "t"),
            "logo.unknown": "not code\n",
        },
    )
    git(folder, "checkout", "main")
    commit(folder, {"src/upstream.c": lines(500, "u")})
    return folder


def test_only_the_ports_own_code_counts(repository):
    [port] = port_effort.measure([str(repository), "main..port"])
    assert port.source.model_dump() == {
        "added": 2 + 3,
        "removed": 1 + 7,
        "modified": 1,
        "lines_changed": 14,
        "lines_total": 102 + 100 + 39 + 3 + 10,
        "files_changed": 4,
        "files_total": 5,
    }
    assert (port.tests.lines_changed, port.tests.lines_total, port.tests.files_total) == (4, 24, 1)
    assert port.not_counted == ["logo.unknown"]
    assert git(repository, "status", "--porcelain") == ""


def test_the_command_sums_several_ports(repository, tmp_path):
    ports = [repository, "main..port", repository, "main~1..main"]
    text = cli("port-effort", *ports, "--format", "md", "--out", tmp_path).stdout
    assert "| In all | source | 514 of 1,011 | 50.8% | 5 of 11 | 45.5% |" in text
    stored = (tmp_path / "port-effort.jsonl").read_text().splitlines()
    assert [json.loads(line)["source"]["lines_changed"] for line in stored] == [14, 500]


def test_a_folder_of_a_repository_with_tests_of_the_users_choosing(repository):
    [port] = port_effort.measure([str(repository / "src"), "main..port"], tests=["*.py"])
    assert (port.tests.lines_changed, port.source.lines_total) == (3, 102 + 100 + 10)


def test_a_pattern_for_tests_must_match(repository):
    [port] = port_effort.measure([str(repository), "main..port"], tests=["./lib/"])
    assert port.tests.lines_total == 39
    with pytest.raises(InputError, match="--tests check: matches no file"):
        port_effort.measure([str(repository), "main..port"], tests=["lib", "check"])


@pytest.mark.parametrize(
    ("span", "cause"),
    [
        ("main", "not a range"),
        ("main..prot", "no commit, branch or tag is named 'prot'"),
        ("--all..port", "named '--all'"),
        ("main..main~1", "Swap them"),
    ],
)
def test_a_bad_range_is_named(repository, span, cause):
    with pytest.raises(InputError, match=cause):
        port_effort.measure([str(repository), span])


def test_a_folder_that_is_no_repository(tmp_path):
    with pytest.raises(InputError, match=str(tmp_path)):
        port_effort.measure([str(tmp_path), "a..b"])


def ported(folder, before, after):
    need("git", "cloc")
    git(folder, "init", "-b", "main")
    commit(folder, before)
    commit(folder, after)
    [port] = port_effort.measure([str(folder), "HEAD~1..HEAD"])
    return port


def test_prose_data_and_build_files_are_no_source(tmp_path):
    before = {"main.c": lines(4), "README.md": "# P\n", "CMakeLists.txt": "project(p C)\n"}
    after = {
        "main.c": lines(4).replace("int v1", "long v1"),
        "README.md": "# P\none\ntwo\n",
        "docs/port.rst": "three\n",
        "tests/cases.json": "[1]\n",
        "CMakeLists.txt": "project(p C)\nset(A 1)\n",
        "tests/Makefile": "all:\n",
        "configure": "#!/bin/sh\necho\n",
    }
    port = ported(tmp_path, before, after)
    changed = {name: effort.lines_changed for name, effort in port.parts.items()}
    assert changed == {"source": 1, "tests": 0, "build": 4, "documents": 4}
    assert (port.source.lines_total, port.source.files_total) == (4, 1)


def test_a_file_is_followed_by_what_it_holds(tmp_path):
    names = {"taken.c": "first", "edited.c": "second", "one.c": "third", "two.c": "forty_four"}
    before = {file: lines(30, name) for file, name in names.items()}
    before |= {"tiny.c": "int t;\n", "old/short.c": "int a;\nint b;\nint c;\n"}
    after = {
        # Each moves, and a new file takes its name.
        "lib/moved.c": before["taken.c"],
        "taken.c": "void wrap(void);\n",
        "lib/other.c": before["edited.c"].replace("int second3;", "long second3;"),
        "edited.c": "void also(void);\n",
        "lib/small.c": before["tiny.c"],
        "tiny.c": "char *u;\n",
        "one.c": before["two.c"],
        "two.c": before["one.c"],
        "old/short.c": None,
        "new/short.c": "int a;\nlong b;\nlong c;\n",
    }
    source = ported(tmp_path, before, after).source
    assert (source.added, source.removed, source.modified) == (3, 0, 1 + 2)
