"""A user's Docker or OCI seccomp profile, as a parameter of `seccomp`."""

import json
import platform

import pytest
from support import cli, report_json

from compartbench.building.seccomp_json.compiling import compile_profile
from compartbench.errors import InputError

DENY = {"action": "SCMP_ACT_ERRNO"}
NOT_LOCAL = [{"index": 0, "value": 1, "op": "SCMP_CMP_NE"}]
PROFILE = {
    "defaultAction": "SCMP_ACT_ALLOW",
    "archMap": [
        {"architecture": "SCMP_ARCH_X86_64", "subArchitectures": ["SCMP_ARCH_X86"]},
        {"architecture": "SCMP_ARCH_AARCH64", "subArchitectures": None},
    ],
    "syscalls": [
        {"names": ["mkdirat", "no_such_call"], **DENY, "args": None, "comment": "", "includes": {}},
        {"name": "getppid", **DENY, "errno": "ENOSYS", "errnoRet": 38},
        {"names": ["sysinfo"], "action": "SCMP_ACT_KILL_PROCESS"},
        {"names": ["getuid"], "action": "SCMP_ACT_ALLOW"},
        {"names": ["socket"], **DENY, "args": NOT_LOCAL},
        {"names": ["mount"], **DENY, "excludes": {"caps": ["CAP_SYS_ADMIN"]}},
        {"names": ["flock"], **DENY, "includes": {"minKernel": "4.8"}},
        {"names": ["chroot"], **DENY, "includes": {"caps": ["CAP_SYS_CHROOT"]}},
        {"names": ["fsync"], **DENY, "includes": {"minKernel": "999.0"}},
        {"names": ["times"], **DENY, "includes": {"arches": ["s390x"]}},
        {"names": ["tee"], **DENY, "excludes": {"arches": ["amd64", "arm64", "riscv64"]}},
    ],
}


def compiled(tmp_path, content, arch=None):
    path = tmp_path / "profile.json"
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return compile_profile(path, arch or platform.machine(), "6.1.0-9")


def test_the_kernel_enforces_the_profile_and_nothing_else(tmp_path):
    (tmp_path / "mine.json").write_text(json.dumps(PROFILE))
    options = ("-m", "native,seccomp", "-p", "connect,start-program", "--out", "run")
    cli("probe", *options, "--param", "seccomp.profile=mine.json", cwd=tmp_path)
    report = report_json(tmp_path / "run")
    refusals = report["surface"][1]["refusals"]
    denied = dict.fromkeys(("mkdirat", "mount", "flock"), "EPERM")
    assert refusals == denied | {"getppid": "ENOSYS", "sysinfo": "SIGSYS"}
    outcomes = {p["probe"]: p["outcome"] for p in report["probes"] if p["mechanism"] == "seccomp"}
    assert outcomes == {"connect": "contained", "start-program": "exposed"}
    info = report["mechanisms"][-1]
    assert info["verified"] and "no_such_call" in " ".join(info["notes"])


def test_other_forms_of_a_profile_give_the_same_filter(tmp_path):
    text = json.dumps(PROFILE, indent=1)
    forms = [
        {"ociVersion": "1.0.2", "linux": {"seccomp": PROFILE}},
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.encode("utf-16"),
        text.upper().replace("NULL", "null").encode(),
        text.lower().encode(),
    ]
    clean = compiled(tmp_path, PROFILE)
    assert [compiled(tmp_path, form) for form in forms] == [clean] * len(forms)
    assert compiled(tmp_path, PROFILE, "aarch64") != compiled(tmp_path, PROFILE, "x86_64")


def test_two_conditions_on_one_argument_are_alternatives(tmp_path):
    either = [{"index": 0, "value": value, "op": "SCMP_CMP_EQ"} for value in (2, 10)]
    together = [{"name": "socket", **DENY, "args": either}]
    apart = [{"name": "socket", **DENY, "args": [each]} for each in either]
    assert compiled(tmp_path, PROFILE | {"syscalls": together}) == compiled(
        tmp_path, PROFILE | {"syscalls": apart}
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (b"[]", "must be an object"),
        (b"[" * 100_000, "nested too deeply"),
        (b" " * (2 << 20), "limit of 1 MiB"),
        (b'{"syscalls": [], "Syscalls": []}', "given twice"),
        ({"syscalls": []}, "defaultAction: is missing"),
        ({"ociVersion": "1.0.2"}, "no linux.seccomp"),
        (PROFILE | {"syscall": []}, "Did you mean 'syscalls'"),
        (PROFILE | {"defaultAction": "SCMP_ACT_NOTIFY"}, "needs an agent"),
        (PROFILE | {"defaultAction": "SCMP_ACT_DENY"}, "unknown action"),
        (PROFILE | {"syscalls": [{"name": "réad", **DENY}]}, "'réad' is no name"),
        (PROFILE | {"syscalls": [DENY]}, "syscalls.0: a rule needs 'names'"),
        (PROFILE | {"syscalls": [{"name": "a", **DENY, "errnoRet": 70000}]}, "errnoRet"),
        (PROFILE | {"syscalls": [{"names": ["read"] * 3000, **DENY}]}, "limit of 2,000"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_profile_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        compiled(tmp_path, content)
