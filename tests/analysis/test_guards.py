import pytest
from support import cli

from compartbench.access.growth import growth
from compartbench.analysis.gate import compare
from compartbench.analysis.summary import analyse
from compartbench.results.run import open_run

RATIOS = {"native": 1, "control": 1, "wall": 1.2}
OLD = {
    "read": ["/a/project/in", "/etc/fonts"],
    "write": ["/a/project/out/"],
    "browse": ["/a/project"],
    "run": ["/usr/bin/cat"],
    "calls": ["read", "write"],
    "deny_calls": ["mount"],
    "environment": ["PATH"],
    "network": True,
    "ports": [80],
    "system_files": False,
    "working_folder": False,
    "system": ["/usr"],
}


def failures(old, new, require=(), **options):
    runs = analyse(open_run(old)), analyse(open_run(new), require=require)
    return compare(*runs, 0.05, required=bool(require), **options).failures


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"read": ["/a/project"]}, "read /a/project"),
        ({"read": ["/a/project/input"]}, "read /a/project/input"),
        ({"read": ["/usr/share"]}, "read /usr/share"),
        ({"write": ["/a/project/in"]}, "write /a/project/in"),
        ({"create": ["/a/project/*"]}, "create /a/project/*"),
        ({"look": ["/a/project/key"]}, "check on /a/project/key"),
        ({"run": ["/usr/bin/cat", "/bin/sh"]}, "/bin/sh"),
        ({"run": []}, "programs is no longer limited"),
        ({"calls": ["read", "socket"]}, "socket"),
        ({"environment": None}, "variables is no longer limited"),
        ({"ports": [80, 22]}, "22"),
        ({"ports": []}, "ports is no longer limited"),
        ({"programs": True}, "start programs"),
        ({"system_files": True}, "system's files"),
    ],
)
def test_each_way_for_a_profile_to_grow(change, named):
    [found] = growth(OLD, OLD | change, ("/a/project", "/a/project"))
    assert named in found


def test_a_narrower_profile_in_another_checkout_has_not_grown():
    new = OLD | {"read": ["/b/7/in", "/etc/fonts/x", "/b/7/out/y"], "write": ["/b/7/out/z"]}
    new |= {"browse": [], "calls": ["read"], "network": False, "deny_calls": []}
    assert not list(growth(OLD, new, ("/a/project", "/b/7")))


def test_another_command_fails_and_another_checkout_does_not(make_run):
    def run(name, folder, *command):
        return make_run(name, RATIOS, study={"command": list(command), "directory": folder})

    old = run("old", "/a", "cat", "/a/in")
    assert not failures(old, run("moved", "/b", "cat", "/b/in"))
    assert "the command changed" in failures(old, run("other", "/a", "cat", "-n", "/a/in"))[0]


def test_what_vanished_fails_and_what_is_new_does_not(make_run):
    plain = make_run("plain", RATIOS)
    probed = make_run("probed", RATIOS, probes={"wall": "contained"})
    more = make_run("more", RATIOS | {"other": 2}, sizes=[4096, 1])
    assert failures(probed, plain) == ["the new run lacks the probe overflow under wall"]
    assert [each.split()[-1] for each in failures(more, plain)] == ["measured", "wall"]
    assert not failures(plain, probed) and not failures(plain, more)


def test_strict_fails_on_what_is_undecided(make_run):
    old = make_run("old", RATIOS | {"edge": 2})
    new = make_run("new", RATIOS | {"edge": 2.1})
    assert not failures(old, new)
    assert "undecided" in failures(old, new, strict=True)[0]


def test_a_ceiling_on_the_overhead(make_run):
    run = make_run("run", RATIOS | {"cheap": 1.01})
    assert not failures(run, run, max_overhead=0.25)
    assert failures(run, run, max_overhead=0.1) == ["the overhead of wall is over 10%"]
    assert not failures(run, run, max_overhead=0.2)
    assert failures(run, run, max_overhead=0.2, strict=True)
    rate = make_run("rate", {"native": 1, "wall": 0.5}, info={"unit": "req/s", "better": "higher"})
    assert failures(rate, rate, max_overhead=0.9)
    assert "+20" in cli("compare", run, run, "--max-overhead", "10%", status=1).stdout


def test_a_requirement_needs_a_mechanism_that_blocks_it(make_run, tmp_path):
    unprobed = make_run("unprobed", RATIOS)
    assert "--require network" in failures(unprobed, unprobed, ["network"])[0]
    cli(
        "probe",
        "-m",
        "native,seccomp",
        "--require",
        "network,read-files",
        "--out",
        tmp_path / "r",
        status=None,
    )
    run = tmp_path / "r"
    assert not failures(run, run, ["network"])
    assert "under seccomp read-files is" in failures(run, run, ["network", "read-files"])[0]
