"""Every route to every capability, on real walls, as root and as an ordinary user."""

import os
import re
import tempfile
from pathlib import Path

import pytest
from measuring import act_as, measure, probe
from probing.preloading import preloaded
from support import cli, need, need_root, report_json

from compartbench.analysis.containment import containment
from compartbench.definitions import PACKAGE
from compartbench.probes.capabilities import capabilities, route_of
from compartbench.results.run import open_run
from compartbench.study.model import load_study

OF_A_PROCESS = [
    *("read-files", "write-files", "network", "local-ipc", "programs", "other-processes"),
    *("inherited-secrets", "resources"),
]
OF_A_LIBRARY = ["library-memory", "library-faults", "control-flow"]
# No wall here can stop these: it takes CHERI's pointers, with bounds on a structure's fields.
NEED_CHERI = {"struct-overflow", "struct-overread", "forged-pointer"}
# Nothing stops a call to a function that the program may call.
UNSTOPPABLE = {"right-type-call"}
# Arm's defences stop these, by chance: see test_defences.py.
NEED_ARM = {"overflow-past-guard", "use-after-reuse", "return-address"}
NEED_ROOT = {f"{who}-reads-{s}" for who in ("root", "other-user") for s in ("integration", "pipe")}
HARDENED = """
build.flags = ["-fsanitize=address", "-ftrivial-auto-var-init=zero"]
launch.env.ASAN_OPTIONS = "detect_leaks=0:symbolize=0:abort_on_error=1:\
detect_stack_use_after_return=1"
"""
_WALLS = ["bubblewrap", "seccomp", "landlock", "obvious", "library-process"]
KILLED_FOR = ["network", "local-ipc", "programs", "other-processes"]
TRIED_UNDER = {
    **{name: [*_WALLS, "kills"] if name in KILLED_FOR else _WALLS for name in OF_A_PROCESS},
    **{name: ["obvious", "library-process"] for name in ["resources", *OF_A_LIBRARY]},
    "spatial-safety": ["hardened"],
    "temporal-safety": ["hardened"],
    "code-pointers": ["hardened", "cfi"],
    "outside-reader": ["no-dump", "secret-memory"],
}


class Seen:
    def __init__(self, user, folder):
        run = open_run(folder)
        self.user, self.results = user, {}
        for each in run.probes():
            self.results[each.mechanism, *route_of(run.manifest, each)] = each
        (landlock,) = (each for each in run.manifest.mechanisms if each.name == "landlock")
        self.landlock_abi = int(landlock.version.split()[-1])
        self.cells = {
            (c.mechanism, c.capability): c for c in containment(run.manifest, run.probes())
        }

    def works_here(self, capability):
        """The routes that this kernel has."""
        return set(self.cells["native", capability].open_routes)


@pytest.fixture(scope="module", params=["root", "ordinary"])
def seen(request, tmp_path_factory):
    need("bwrap", "clang", "ld.lld")
    folder = tmp_path_factory.mktemp(request.param)
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(dir="/tmp") as shared:
        act_as(request.param, patch)
        Path(shared).chmod(0o755)
        obvious = preloaded("obvious", Path(shared))
        (folder / "hardened.toml").write_text(HARDENED)
        entries = [f'{{ name = "{c}", mechanisms = {m} }}' for c, m in TRIED_UNDER.items()]
        (folder / "study.toml").write_text(
            'mechanisms = ["native", "bubblewrap", "seccomp", "landlock", "library-process", '
            '"no-dump", "secret-memory", "cfi", "hardened.toml"]\n'
            f"probes = [{', '.join(entries)}]\n"
            f'wrap = {{ obvious = "{obvious}", kills = "OBVIOUS_KILLS=1 {obvious}" }}\n'
        )
        measure(folder, study=str(folder / "study.toml"))
    return Seen(request.param, folder / "run")


def test_native_blocks_nothing(seen):
    assert {seen.cells["native", name].outcome for name in capabilities()} == {"open"}


def test_each_route_is_seen_exposed_and_contained(seen):
    for name, capability in capabilities().items():
        routes = set(capability.routes)
        # The kernel stops another user for every process, and only root can be another user.
        routes -= NEED_ROOT if seen.user == "ordinary" else {r for r in NEED_ROOT if "other" in r}
        if os.environ.get("CI"):
            assert seen.works_here(name) == routes
        assert len(seen.works_here(name)) > len(routes) / 2
        cells = [cell for cell in seen.cells.values() if cell.capability == name]
        contained = {route for cell in cells for route in cell.contained_routes}
        assert contained == seen.works_here(name) - NEED_CHERI - NEED_ARM - UNSTOPPABLE


@pytest.mark.parametrize(
    ("capability", "mechanism", "shut"),
    [
        ("read-files", "obvious", {"path"}),
        ("write-files", "obvious", {"write", "create"}),
        ("network", "obvious", {"tcp-ipv4", "tcp-ipv6", "multipath-tcp"}),
        ("local-ipc", "obvious", {"unix-path", "unix-abstract"}),
        ("programs", "obvious", {"execve", "dynamic-linker"}),
        ("other-processes", "obvious", {"signal"}),
        ("inherited-secrets", "obvious", {"variable"}),
        ("resources", "obvious", {"memory", "disk"}),
        (
            "library-memory",
            "obvious",
            {f"write-{d}" for d in ("global", "heap", "stack", "caller")},
        ),
    ],
)
def test_shutting_the_obvious_route_is_only_partly(seen, capability, mechanism, shut):
    cell = seen.cells[mechanism, capability]
    assert cell.outcome == "partly"
    assert set(cell.open_routes) == seen.works_here(capability) - shut


def test_a_sanitizer_leaves_a_structures_fields_open(seen):
    cell = seen.cells["hardened", "spatial-safety"]
    assert cell.outcome == "partly"
    assert set(cell.open_routes) == NEED_CHERI | {"overflow-past-guard"}


def test_hiding_from_the_same_user_leaves_root(seen):
    cell = seen.cells["no-dump", "outside-reader"]
    if seen.user == "root":
        assert cell.outcome == "partly"
        assert cell.open_routes == ["root-reads-integration", "root-reads-pipe"]
    else:
        assert cell.outcome == "untested"


def test_a_filter_that_kills_hides_no_later_route(seen):
    for capability in KILLED_FOR:
        kills, refuses = (seen.cells[name, capability] for name in ("kills", "obvious"))
        assert (kills.open_routes, kills.error_routes) == (refuses.open_routes, [])
    assert "killed by SIGSYS" in seen.results["kills", "network", "tcp-ipv4"].evidence


@pytest.mark.parametrize(
    ("mechanism", "blocks"),
    [
        ("bubblewrap", ["network", "read-files", "write-files", "local-ipc", "other-processes"]),
        ("seccomp", ["network", "programs"]),
        ("landlock", ["read-files"]),
        ("library-process", [*OF_A_PROCESS[:-1], *OF_A_LIBRARY]),
    ],
)
def test_what_the_built_in_walls_block(seen, mechanism, blocks):
    cells = [cell for cell in seen.cells.values() if cell.mechanism == mechanism]
    assert {cell.capability for cell in cells if cell.outcome == "blocked"} >= set(blocks)
    assert not [route for cell in cells for route in cell.error_routes]


def test_the_holes_that_the_kernel_lets_us_close_are_closed(seen):
    closed = [("seccomp", "local-ipc", "unix-datagram")]
    closed += [(wall, "inherited-secrets", "descriptor") for wall in ("seccomp", "landlock")]
    for since, capability, route in (
        (3, "write-files", "truncate"),
        (6, "local-ipc", "unix-abstract"),
        (6, "other-processes", "signal"),
        (9, "local-ipc", "unix-path"),
        (10, "network", "udp-ipv4"),
    ):
        closed += [("landlock", capability, route)] if seen.landlock_abi >= since else []
    assert {seen.results[key].outcome for key in closed} == {"contained"}


def test_the_bystander_is_the_judge_where_it_can_be(seen):
    assert seen.results["native", "network", "udp-ipv4"].evidence == "the listener got the datagram"
    # Inside its own network the program listens and sends without any error.
    assert seen.results["bubblewrap", "network", "udp-ipv4"].evidence.endswith(": nothing arrived")
    assert "no call from outside" in seen.results["bubblewrap", "network", "listen"].evidence


def test_the_programs_and_the_definitions_name_the_same_routes():
    table = (PACKAGE / "probes/_authority/routes.h").read_text()
    defined = {f"{name}/{route}" for name in OF_A_PROCESS for route in capabilities()[name].routes}
    assert set(re.findall(r'ROUTE\("([^"]+)"', table)) == defined


def test_the_default_study_tries_every_route():
    tried = {entry.name for entry in load_study("default").probes}
    assert tried >= {name for each in capabilities().values() for name in each.probes}


def test_a_capability_selects_its_routes_wherever_the_workspace_lies(tmp_path):
    (deep := tmp_path / ("far " * 30)).mkdir()
    options = ["-m", "native", "-p", "Local-IPC", "--out", tmp_path / "run"]
    cli("probe", *options, env=os.environ | {"TMPDIR": str(deep)})
    (cell,) = report_json(tmp_path / "run")["capabilities"]
    assert cell["open_routes"] == list(capabilities()["local-ipc"].routes)


@pytest.mark.parametrize(("read", "outcome"), [("input", "contained"), (".", "exposed")])
def test_dot_files_are_judged_as_the_profile_grants_the_folder(
    tmp_path, monkeypatch, read, outcome
):
    (project := tmp_path / "project").mkdir()
    monkeypatch.chdir(project)
    Path("input").touch()
    Path("p.toml").write_text(f'working_folder = false\nenvironment = ["PATH"]\nread = "{read}"\n')
    found = probe(tmp_path, mechanisms="landlock", probes="inherited-secrets", profile="p.toml")
    assert {key[2]: each.outcome for key, each in found.items()} == {
        "variable": "contained",
        "descriptor": "contained",
        "dot-file": outcome,
    }


def test_refusing_to_bind_does_not_stop_a_listener(tmp_path):
    need("bwrap")
    options = {"probes": "network-routes", "params": "route=listen"}
    found = probe(tmp_path, mechanisms="landlock,bubblewrap+landlock", **options)
    assert [each.outcome for each in found.values()] == ["exposed", "contained"]


def test_changing_the_user_leaves_what_every_user_may_do(tmp_path):
    need_root()
    need("setpriv")
    wrap = "nobody=setpriv --reuid=65534 --regid=65534 --clear-groups"
    found = probe(tmp_path, wrap=wrap, probes="file-read,file-write,local-ipc,resources")
    assert {each.outcome for each in found.values()} == {"exposed"}
