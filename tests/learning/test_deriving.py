"""From traces that are written out here, over real folders, to profiles."""

import pytest

from compartbench.access.model import Access
from compartbench.learning.deriving import added_to, derive, without_repeats
from compartbench.learning.paths import Paths
from compartbench.learning.places import Places
from compartbench.observing.model import Act, Usage, Use


@pytest.fixture
def learned(tmp_path, monkeypatch):
    """Takes the files that exist afterwards, and lines such as `read in`."""
    project = tmp_path / "home" / "project"
    project.mkdir(parents=True)
    monkeypatch.setenv("HOME", str(project.parent))

    def use(line):
        act, subject = line.split()
        return Use(Act(act), subject if ":" in subject else str(project / subject))

    def learn(files, lines, in_place=True):
        for name in files:
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).touch()
        usages, places = [Usage(dict.fromkeys(map(use, lines), 1))], Places(str(project))
        paths = Paths(usages, places, "/var/tmp/workspace")
        table = without_repeats(derive(usages, paths, [], ["read"], in_place)).model_dump()
        keys = [key for key in ("read", "write", "create", "browse", "look") if table[key]]
        found = {key: sorted(map(places.as_written, table[key])) for key in keys}
        return found | ({"ports": table["ports"]} if table["network"] else {})

    learn.project = project
    return learn


def test_neither_a_project_nor_a_home_is_ever_granted(learned):
    names = [f"{folder}{number}.py" for folder in ("", "../") for number in range(20)]
    found = learned(names, ["list .", "list ..", *(f"read {name}" for name in names)])
    assert found["browse"] == [".", "~"]
    assert found["read"] == sorted(name.replace("../", "~/") for name in names)


def test_code_is_folded_and_data_is_not(learned):
    used = [name for n in range(15) for name in (f"pkg/{n}.py", f"data/{n}.csv")]
    used += ["env/lib/python3.11/os.py"]
    found = learned([*used, "pkg/unused.py", "data/unused.csv"], [f"read {name}" for name in used])
    assert set(found["read"]) == {
        "pkg",
        "env/lib/python3.11",
        *(f"data/{n}.csv" for n in range(15)),
    }


def test_a_link_is_named_beside_its_target(learned):
    (learned.project / "in").symlink_to("../store/real")
    found = learned(["../store/real", "../store/other"], ["read in"])
    assert found == {"read": ["~/store/real"], "look": ["in"]}


@pytest.mark.parametrize(
    ("files", "lines", "expected"),
    [
        (["out"], ["create out", "read out"], {"write": ["out"]}),
        (["o/1", "o/2"], ["create o/1", "create o/2"], {"write": ["o/"]}),
        (["o/1", "o/other"], ["create o/1"], {"write": ["o/1"]}),
        (["in", "in.gz"], ["read in", "make in.gz"], {"read": ["in"], "create": ["in.gz"]}),
        (
            ["z"],
            ["make t4", "read t4", "remove t4", "make z"],
            {"read": ["./*"], "create": ["./*", "z"]},
        ),
        ([], ["create /var/tmp/workspace/scratch/x"], {}),
        ([], ["bind 127.0.0.1:8080"], {"ports": [8080]}),
        ([], ["bind 127.0.0.1:0", "connect 127.0.0.1:41234"], {"ports": []}),
    ],
)
def test_outputs_and_ports(learned, files, lines, expected):
    assert learned(files, lines) == expected


def test_adding_takes_nothing_away():
    old = Access(read=["/a"], network=True, programs=True, deny_calls=["mount"])
    new = Access(read=["/b"], run=["/c"], network=True, ports=[80], calls=["read"], environment=[])
    both = added_to(old, new)
    assert (both.read, both.deny_calls) == (["/a", "/b", "/c"], ["mount"])
    assert (both.run, both.ports, both.calls, both.environment) == ([], [], [], None)
